"""What a review finds."""

from dataclasses import dataclass, field

from trevite.common.types import Doubles, Json
from trevite.common.words import counted
from trevite.envs.spec import Spec

FORMAT = 1
SHOWN = 3  # mistakes, in a terminal


@dataclass(frozen=True)
class Decision:
    """One graded move, after `step` steps of game `game`. Its `regret` is the win rate that it gave away."""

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
    events: list[Json] = field(default_factory=list, repr=False)  # the seat's last ones

    def to_json(self) -> Json:
        return {"format": FORMAT} | {key: value for key, value in vars(self).items() if key != "events"}

    def __str__(self) -> str:
        own = {key: value for key, value in self.view.items() if key not in _IN_EVERY_VIEW}
        position = ", ".join(f"{key} {value}" for key, value in own.items())
        return (
            f"Game {self.game}, step {self.step}: {self.move} cost {100 * self.regret:.1f} points, "
            f"and {self.best_move} was better.\n    {position}"
        )


_IN_EVERY_VIEW = {"game", "version", "rules", "turn", "over", "legal"}


@dataclass(frozen=True)
class Review:
    """How `agent` played among copies of `against`.

    `win_rate` is `best_win_rate` less the mean sum of regrets in a game. `mistakes` are the worst moves,
    worst first. `invalid_rate` is the share of a text agent's replies that named no legal move. The
    review of a replay has its `seat`, and no `win_rate` or `ci95`.
    """

    agent: str
    against: str
    spec: Spec
    seed: int
    games: int
    win_rate: float | None
    ci95: tuple[float, float] | None
    best_win_rate: float
    invalid_rate: float
    mistakes: list[Decision]
    regrets: Doubles = field(repr=False, compare=False)  # of every move, from the least up
    seat: int | None = None

    @property
    def moves(self) -> int:
        return len(self.regrets)

    @property
    def regret_per_move(self) -> float:
        return float(self.regrets.mean()) if self.moves else 0.0

    def to_json(self) -> Json:
        return {
            "agent": self.agent,
            "against": self.against,
            **self.spec.keywords,
            **{key: getattr(self, key) for key in ("seed", "games", "seat", "moves", "win_rate")},
            "ci95": self.ci95 and list(self.ci95),
            "fair_share": self.spec.fair_share,
            **{key: getattr(self, key) for key in ("best_win_rate", "regret_per_move", "invalid_rate")},
            "mistakes": [each.to_json() for each in self.mistakes],
        }

    def __str__(self) -> str:
        played = (
            f"{counted(self.games, 'game')}, seed {self.seed}"
            if self.seat is None
            else f"seat {self.seat} of a replay"
        )
        lines = [f"{self.agent} against {self.against}: {self.spec}, {played}"]
        if self.win_rate is not None and self.ci95:
            lines.append(
                f"Win rate with the luck taken out {self.win_rate:.4f}, 95% interval {self.ci95[0]:.4f} to "
                f"{self.ci95[1]:.4f}.\nThe best reply wins {self.best_win_rate:.4f}; the fair share is "
                f"{self.spec.fair_share:.4f}."
            )
        moves = counted(self.moves, "move")
        lines.append(f"Regret per move: {100 * self.regret_per_move:.3f} points, over {moves}.")
        if self.invalid_rate:
            lines.append(
                f"{self.invalid_rate:.1%} of the replies named no legal move, and one was drawn at random."
            )
        lines.append("The worst mistakes:" if self.mistakes else "No move was a mistake.")
        return "\n".join([*lines, *(f"  {each}" for each in self.mistakes[:SHOWN])])
