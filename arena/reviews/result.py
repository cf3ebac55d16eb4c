"""What a review finds."""

from dataclasses import dataclass, field

from trevite.arena.replies import invalid_sentence
from trevite.arena.stats.intervals import Z_95
from trevite.common.types import Doubles, Json
from trevite.common.words import counted
from trevite.envs.spec import Spec

FORMAT = 1
SHOWN = 3  # situations or mistakes, in a terminal
KEYS_OF_EVERY_VIEW = {"game", "version", "rules", "turn", "over", "legal"}


@dataclass(frozen=True)
class Decision:
    """One graded move.

    :param game: the game's number under the seed
    :param step: how many steps were played before this move
    :param view: what the seat knew
    :param action: what was played. `move` is the same in words
    :param action_values: the win rate after each action, or None for an illegal one
    :param regret: the win rate that the move gave away: the best value, less its own
    :param best_action: the action with the best value. `best_move` is the same in words
    :param prompt: a text agent's, like `reply` and `finish_reason`
    :param invalid: whether that reply had no legal move
    :param errors: the standard error of each value's difference from the best. Exact values have 0
    :param situation: the kind of move that it is, such as "Keeping a 3"
    :param events: for a mistake, the last events that the seat saw
    """

    game: int
    step: int
    seat: int
    view: Json
    action: int
    move: str
    action_values: list[float | None]
    regret: float
    best_action: int
    best_move: str
    prompt: str | None = None
    reply: str | None = None
    finish_reason: str | None = None
    invalid: bool | None = None
    errors: list[float | None] = field(default_factory=list)
    situation: str = ""
    events: list[Json] = field(default_factory=list, repr=False)

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval of `regret`. It is 0 for exact values."""
        return Z_95 * (self.errors[self.action] or 0.0) if self.errors else 0.0

    def to_json(self) -> Json:
        """A line of `decisions.jsonl`, but for its `return`."""
        fields = {key: value for key, value in vars(self).items() if key != "events"}
        return {"format": FORMAT, **fields, "margin": self.margin}

    def __str__(self) -> str:
        position = (f"{key} {value}" for key, value in self.view.items() if key not in KEYS_OF_EVERY_VIEW)
        return (
            f"Game {self.game}, step {self.step}: {self.move} cost {points(self.regret, self.margin)}, "
            f"and {self.best_move} was better.\n  {', '.join(position)}"
        )


@dataclass(frozen=True)
class Situation:
    """One kind of move, and what all the moves of that kind cost.

    :param name: such as "Keeping a 3"
    :param moves: how many were made, whether or not each was a mistake
    :param cost: the win rate that they gave away in an average game
    :param margin: half the width of the 95% interval of `cost` in these very games. It is 0 for exact values
    :param cost_by_players: `cost`, split by the number of players left in the game
    :param worst: the worst of them, or None if no single one is surely a mistake
    """

    name: str
    moves: int
    cost: float
    margin: float
    cost_by_players: dict[int, float]
    worst: Decision | None

    def to_json(self) -> Json:
        """As in `review.json`, where the numbers of players are strings."""
        by_players = {str(players): cost for players, cost in self.cost_by_players.items()}
        return vars(self) | {"cost_by_players": by_players, "worst": self.worst and self.worst.to_json()}

    def __str__(self) -> str:
        total = f"{self.name}: {points(self.cost, self.margin)} a game, over {counted(self.moves, 'move')}."
        return total if self.worst is None else f"{total}\n{_indented(self.worst)}"


@dataclass(frozen=True)
class Review:
    """How `agent` played among copies of `against`.

    :param win_rate: with the luck of the cards taken out. It is None for a replay, as is `ci95`
    :param ci95: the 95% interval of `win_rate`
    :param best_win_rate: that of the exact best response, or None if the values were sampled
    :param invalid_rate: the share of a text agent's replies that had no legal move
    :param mistakes: the ten worst moves that are surely mistakes, worst first
    :param regrets: of every move, from the least up. Sampled ones are noisy, and some are below 0
    :param seat: the seat that was graded, if this is the review of a replay
    :param situations: the ten kinds of move that surely cost most in all, costliest first
    :param cost_by_players: the win rate given away in an average game, by the number of players left
    :param samples: the deals on which each move was valued, or None if the values are exact
    """

    agent: str
    against: str
    spec: Spec
    seed: int
    games: int
    win_rate: float | None
    ci95: tuple[float, float] | None
    best_win_rate: float | None
    invalid_rate: float
    mistakes: list[Decision]
    regrets: Doubles = field(repr=False, compare=False)
    seat: int | None = None
    situations: list[Situation] = field(default_factory=list)
    cost_by_players: dict[int, float] = field(default_factory=dict)
    samples: int | None = None

    @property
    def exact(self) -> bool:
        """Whether the moves were graded by exact values, and not by sampled ones."""
        return self.samples is None

    @property
    def moves(self) -> int:
        """How many were graded. A move with no alternative is not."""
        return len(self.regrets)

    @property
    def regret_per_move(self) -> float:
        """The mean regret. With sampled values, it leaves out gains too small for the deals to show."""
        return max(float(self.regrets.mean()), 0.0) if self.moves else 0.0

    def to_json(self) -> Json:
        """What `trevite review --json` prints."""
        return {
            "agent": self.agent,
            "against": self.against,
            **self.spec.keywords,
            "seed": self.seed,
            "games": self.games,
            "seat": self.seat,
            "moves": self.moves,
            "exact": self.exact,
            "samples": self.samples,
            "win_rate": self.win_rate,
            "ci95": self.ci95 and list(self.ci95),
            "fair_share": self.spec.fair_share,
            "best_win_rate": self.best_win_rate,
            "regret_per_move": self.regret_per_move,
            "invalid_rate": self.invalid_rate,
            "situations": [situation.to_json() for situation in self.situations],
            "mistakes": [mistake.to_json() for mistake in self.mistakes],
        }

    def __str__(self) -> str:
        played = f"seat {self.seat} of a replay"
        if self.seat is None:
            played = f"{counted(self.games, 'game')}, seed {self.seed}"
        lines = [f"{self.agent} against {self.against}: {self.spec}, {played}"]
        if self.samples is None:
            lines.append("The values are exact.")
        else:
            lines.append(f"The values are sampled, on {counted(self.samples, 'deal')} for each move.")
        lines += self._win_rate_lines()
        moves = counted(self.moves, "move")
        lines.append(f"Regret per move: {100 * self.regret_per_move:.3f} points, over {moves}.")
        if self.invalid_rate:
            lines.append(invalid_sentence(self.invalid_rate, "its"))
        return "\n".join([*lines, *self._mistake_lines()])

    def _win_rate_lines(self) -> list[str]:
        if self.win_rate is None or self.ci95 is None:
            return []
        low, high = self.ci95
        rate = f"Win rate with the luck taken out {self.win_rate:.4f}, 95% interval {low:.4f} to {high:.4f}."
        fair_share = f"fair share is {self.spec.fair_share:.4f}."
        if self.best_win_rate is None:
            return [rate, f"The {fair_share}"]
        return [rate, f"The best response wins {self.best_win_rate:.4f}; the {fair_share}"]

    def _mistake_lines(self) -> list[str]:
        if self.seat is not None or not self.situations:
            if not self.mistakes:
                return ["No move was a mistake." if self.exact else "No move was surely a mistake."]
            return ["The worst mistakes:", *map(_indented, self.mistakes[:SHOWN])]
        situations = self.situations[:SHOWN]
        lines = ["Where it loses most, each with its worst case:", *map(_indented, situations)]
        if self.mistakes and all(situation.worst != self.mistakes[0] for situation in situations):
            lines += ["The worst single move:", _indented(self.mistakes[0])]
        return lines


def points(win_rate: float, margin: float = 0.0) -> str:
    """In percentage points, as "2.5 points" or "0.25 ± 0.04 points"."""
    size = min(win_rate, 10 * margin) if margin else win_rate
    digits = 1 if size >= 0.01 else 2 if size >= 0.001 else 3
    return f"{100 * win_rate:.{digits}f}" + (f" ± {100 * margin:.{digits}f}" if margin else "") + " points"


def _indented(finding: object) -> str:
    return "  " + str(finding).replace("\n", "\n  ")
