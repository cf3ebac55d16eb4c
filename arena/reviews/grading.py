"""What each move cost, and which moves were surely mistakes.

The largest of noisy values flatters itself. So a sampled move's cost is cross-fitted: each half of its deals
picks the best action, and the other half says how much better that was. A move that is to be shown as a
mistake is valued again, on more and fresh deals.
"""

from collections.abc import Iterator

import numpy as np

from trevite.agents.search import Estimate, Grader
from trevite.agents.search.grader import usual_samples
from trevite.agents.search.opponents import policy_at
from trevite.agents.search.rollouts import Horizon
from trevite.agents.search.sampling import ActionValues
from trevite.arena.reviews.advantages import MOVES_AT_ONCE, advantages_of
from trevite.arena.reviews.games import MOVE, Rerun, Source, in_order, runs_of_games
from trevite.arena.reviews.result import Decision, Situation
from trevite.arena.stats.intervals import Z_95
from trevite.common.progress import Count
from trevite.common.types import Doubles, Floats, Integers, Masks, Records
from trevite.envs.engine.game import Situations
from trevite.envs.engine.layout import players_in
from trevite.envs.live import LiveTable
from trevite.envs.views import Position

ROUNDING = 1e-9  # a smaller gap between two values is none
LIKELY = 2.0  # standard errors that a regret must exceed to be valued again
SURE = 3.0  # standard errors that a cost must exceed to be listed
BENEFIT_OF_THE_DOUBT = 2.0  # standard errors by which another action must lead the opponents' usual one
MISTAKES = 10
SITUATIONS = 10
CANDIDATES = 20  # for the list of mistakes
CANDIDATES_A_SITUATION = 2
FRESH_SAMPLES = 8192  # at least, for a candidate
FRESH_DEALS = 1  # their stream
LAST_EVENTS = 400

GRADE = np.dtype(
    [
        *MOVE.descr,
        (
            "cost",
            np.float64,
        ),  # its regret if exact, and else the cross-fitted estimate, which may be negative
        ("variance", np.float32),  # of that estimate
        ("least_regret", np.float64),  # its regret, less `LIKELY` standard errors
        ("advantage", np.float64),  # if sampled
        ("situation", np.int32),
        ("players", np.uint8),  # left in the game
    ]
)


class Grades:
    """The grades of some moves. Add them all, and then ask for `findings`."""

    def __init__(self, grader: Grader, source: Source) -> None:
        self._grader = grader
        self._source = source
        by_action = Situations(
            tuple(f"Playing {move}" for move in grader.spec.moves), lambda _, actions: actions
        )
        self._situations = grader.spec.game.situations or by_action
        self._parts: list[Records] = [np.zeros(0, GRADE)]
        self._sampled: dict[tuple[int, int], Estimate] = {}  # by game and step

    def add_exact(self, moves: Records, observations: Floats, masks: Masks) -> None:
        """Several threads may call it at once."""
        assert self._grader.best_response is not None
        values = self._grader.best_response.batch_values(observations, masks)
        regrets = np.fmax.reduce(values, axis=1) - values[np.arange(len(moves)), moves["action"]]
        grades = self._blank_grades(moves, observations)
        grades["cost"] = grades["least_regret"] = np.where(regrets > ROUNDING, regrets, 0)
        self._parts.append(grades)

    def add_sampled(self, moves: Records, count: Count) -> None:
        """`moves` are in the order of the games and their steps."""
        for some in runs_of_games(moves, MOVES_AT_ONCE):
            positions = self._source.positions(moves[some], self._grader.seed)
            values = self._grader.values(positions, horizon=Horizon(ties_played_every=4), count=count)
            policy = policy_at(self._grader.policy, positions.observations, positions.masks)
            actions = moves["action"][some]
            estimates = self._keep(moves[some], values)
            grades = self._blank_grades(moves[some], positions.observations)
            grades["cost"], grades["variance"] = _cross_fitted(values, policy.argmax(axis=1), actions)
            grades["least_regret"] = _regrets_less(estimates, actions, LIKELY)
            grades["advantage"] = advantages_of(values.values, policy, actions)
            self._parts.append(grades)

    def _blank_grades(self, moves: Records, observations: Floats) -> Records:
        grades = np.zeros(len(moves), GRADE)
        for name in MOVE.names or ():
            grades[name] = moves[name]
        grades["situation"] = self._situations.classify(observations, moves["action"])
        grades["players"] = players_in(observations)
        return grades

    def _keep(self, moves: Records, values: ActionValues) -> list[Estimate]:
        estimates = self._grader.estimates(values)
        self._sampled.update(zip(moves[["game", "step"]].tolist(), estimates, strict=True))
        return estimates

    @property
    def all(self) -> Records:
        """A `GRADE` for each move, in the order of the games and their steps."""
        if len(self._parts) > 1:
            self._parts = [in_order(np.concatenate(self._parts))]
        return self._parts[0]

    def findings(self, games: int) -> tuple[list[Decision], list[Situation]]:
        """The worst moves that are surely mistakes, and the kinds of move that surely cost most in all."""
        grades = self.all
        costs = np.bincount(grades["situation"], grades["cost"])
        errors = np.sqrt(np.bincount(grades["situation"], grades["variance"]))
        by_cost = np.argsort(-costs, kind="stable")
        kinds = by_cost[(costs > SURE * errors)[by_cost]][:SITUATIONS].tolist()

        ranked = np.argsort(-grades["least_regret"], kind="stable")
        ranked = ranked[grades["least_regret"][ranked] > 0]
        exact = self._grader.exact
        candidates = [ranked[: MISTAKES if exact else CANDIDATES]]
        for kind in kinds:
            candidates.append(
                ranked[grades["situation"][ranked] == kind][: 1 if exact else CANDIDATES_A_SITUATION]
            )
        mistakes = self._sure_mistakes(grades[np.unique(np.concatenate(candidates))])

        situations = []
        for kind in kinds:
            name = self._situations.names[kind]
            its_grades = grades[grades["situation"] == kind]
            situations.append(
                Situation(
                    name=name,
                    moves=len(its_grades),
                    cost=float(costs[kind]) / games,
                    margin=Z_95 * float(errors[kind]) / games,
                    cost_by_players=cost_by_players(its_grades, games),
                    worst=next((mistake for mistake in mistakes if mistake.situation == name), None),
                )
            )
        return mistakes[:MISTAKES], situations

    def _sure_mistakes(self, candidates: Records) -> list[Decision]:
        """Those of the `GRADE`s that are, with the worst first."""
        grader = self._grader
        if not grader.exact and len(candidates):
            samples = max(4 * grader.samples, usual_samples(grader.spec, FRESH_SAMPLES))
            positions = self._source.positions(candidates, grader.seed).afresh(FRESH_DEALS)
            estimates = self._keep(
                candidates, grader.values(positions, samples, Horizon(ties_played_every=4))
            )
            candidates = candidates[_regrets_less(estimates, candidates["action"], SURE) > 0]
        games = self.decisions(np.unique(candidates["game"]), candidates)
        return sorted((move for moves, _ in games for move in moves), key=lambda move: -move.regret)

    def decisions(self, games: Integers, grades: Records) -> Iterator[tuple[list[Decision], float | None]]:
        """For each of `games`, its moves among `grades`, and the seat's payoff if the game gets that far."""
        firsts = grades["game"].searchsorted(games)
        ends = grades["game"].searchsorted(games, side="right")
        for rerun, first, end in zip(self._source.reruns(games), firsts, ends, strict=True):
            by_step = {int(grade["step"]): grade for grade in grades[first:end]}
            decisions = []
            payoff = None
            for step, live in enumerate(rerun.tables):
                if live.over or live.terminated[rerun.seat]:
                    payoff = float(live.rewards[rerun.seat])
                    break
                if step in by_step:
                    decisions.append(self._decision(live, by_step[step], rerun))
            yield decisions, payoff

    def _decision(self, live: LiveTable, grade: np.void, rerun: Rerun) -> Decision:
        """The full record of one `GRADE`, from the table at which its move was made."""
        game = int(grade["game"])
        step = int(grade["step"])
        action = int(grade["action"])
        estimate = self._grader.of_table(live) if self._grader.exact else self._sampled[game, step]
        regret = estimate.regret(action)
        is_mistake = regret > ROUNDING
        best_action = estimate.best_action if is_mistake else action
        seat_alone = live.spec.game.view.model_construct(game=live.spec.game.name, seat=rerun.seat)
        name_move = Position(live.spec, seat_alone, live.records).name_move
        return Decision(
            game=game,
            step=step,
            seat=rerun.seat,
            view=live.view(rerun.seat),
            action=action,
            move=name_move(action),
            action_values=estimate.action_values,
            regret=regret if is_mistake else 0.0,
            best_action=best_action,
            best_move=name_move(best_action),
            **rerun.notes.get(step, {}),
            errors=estimate.errors,
            situation=self._situations.names[grade["situation"]],
            events=live.last_events(rerun.seat, LAST_EVENTS) if is_mistake else [],
        )


def cost_by_players(grades: Records, games: int) -> dict[int, float]:
    """What these moves cost in an average game, by the number of players left when they were made."""
    costs = np.bincount(grades["players"], grades["cost"])
    return {players: float(costs[players]) / games for players in np.unique(grades["players"]).tolist()}


def _regrets_less(estimates: list[Estimate], actions: Integers, errors: float) -> Doubles:
    """The regret of each action, less so many standard errors."""
    regrets = [
        estimate.regret(action) - errors * (estimate.errors[action] or 0.0)
        for estimate, action in zip(estimates, actions.tolist(), strict=True)
    ]
    return np.asarray(np.array(regrets) - ROUNDING, np.float64)


def _cross_fitted(values: ActionValues, usual: Integers, actions: Integers) -> tuple[Doubles, Doubles]:
    """Each move's cost, and the variance of that.

    It is an unbiased estimate of the loss against a careful choice, which is at most the true regret.

    :param usual: the action that the opponents would most likely play, which a half picks when in doubt
    """
    rows = np.arange(len(actions))
    handicaps = BENEFIT_OF_THE_DOUBT * np.sqrt(2) * values.errors[rows, usual]
    costs = np.zeros(len(actions))
    variances = np.zeros(len(actions))
    for picking, judging in (0, 1), (1, 0):
        picked = np.nanargmax(values.halves[:, picking] - handicaps, axis=1)
        judged = values.halves[:, judging]
        costs += (judged[rows, picked] - judged[rows, actions]) / 2
        variances += values.errors[rows, picked, actions] ** 2 / 2
    return costs, variances
