"""Positions as one-turn tasks for a language model, each with its prompt and its legal moves' values."""

import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Literal

from trevite.agents.base import Agent
from trevite.agents.loading import Named, choose_table, open_agent
from trevite.agents.play.seating import Seating, around
from trevite.agents.search import Estimate, Grader
from trevite.agents.search.grader import usual_samples
from trevite.common.errors import FieldError, InputError, true_or_false, whole_number
from trevite.common.errors import brief as short_repr
from trevite.common.files import write_atomically
from trevite.common.progress import Count, counting
from trevite.common.types import Json, Records
from trevite.envs.drawing.prompter import Prompter, Question, need_turns
from trevite.envs.drawing.replies import plain_name
from trevite.envs.engine.chance import checked_seed
from trevite.envs.live import LiveTable
from trevite.envs.views import read_view

FORMAT = 1
DEFAULT_POSITIONS = 1000
DEFAULT_SAMPLES = 1024
MAX_POSITIONS = 1_000_000
# No evaluation reaches these, so a split shares no game with one, nor with the other split.
FIRST_GAME = {"train": 2 * 10**12, "test": 3 * 10**12}
MAX_VALUED_AT_ONCE = 1024
MIN_VALUED_AT_ONCE = 32
MAX_SKIPPED_IN_A_ROW = 5000  # positions whose gap is too small, or games with no decision


def prompt(view: Mapping[str, object], events: Sequence[Json] = (), *, brief: bool = False) -> str:
    """The text that a data set, `text_env`, a `TextAgent` and a `chat:` agent all have for a position.

    :param view: of the seat to move
    :param events: all that the seat has seen since the game began. Under the rules of Stop and Giardino
        fiorito, the brief form needs none.
    :param brief: leave out the usual rules, and all of the past that the best move does not depend on
    """
    position = read_view(view)
    if position.view.over or position.view.turn not in (None, position.view.seat):
        raise FieldError("view", f"seat {position.view.seat} is not to move, so it has no prompt")
    prompter = Prompter(position.spec, position.view.seat)
    return prompter.prompt(
        position.records, position.checked_events(events), true_or_false("brief", brief)
    ).text


def dataset(
    game: str | None = None,
    players: int | None = None,
    rules: Mapping[str, object] | None = None,
    *,
    positions: int = DEFAULT_POSITIONS,
    seed: int | None = 0,
    split: Literal["train", "test"] = "train",
    agent: Named | None = None,
    against: Named = "expert",
    min_gap: float = 0.0,
    brief: bool = False,
    samples: int | None = None,
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
    extrapolate: bool = False,
    allow_code: bool = False,
    progress: bool = False,
) -> list[Json]:
    """The decisions of one seat in game after game, as rows that `reward` can score replies to.

    A row has the `prompt`, the seat's `view`, the legal `moves` in words, and their `action_values`. The
    values are exact where that is quick, and sampled elsewhere.

    :param game: with `players` and `rules`, as for `evaluate`. It must have turns.
    :param positions: the number of rows. A larger data set begins with the rows of a smaller one.
    :param seed: of the games, and of sampled values
    :param split: the two splits share no game with each other, nor with any evaluation or review
    :param agent: who plays the seat, and so decides which positions come up. By default it is `against`.
    :param against: who plays the other seats, in the games and for the values. It must have no memory.
    :param min_gap: leave out positions whose best and worst moves differ by less than this win rate
    :param brief: give the brief form of the prompt
    :param samples: deals for each position, where values are sampled. By default 1,024, or 128 in a game
        with a control variate, such as Giardino fiorito.
    :param threads: by default the machine's cores. It changes no row.
    :param out: a new file to write the rows to, as JSON Lines
    :param extrapolate: as for `agents.load`
    :param allow_code: permit the names `py:`, `sb3:` and `chat:`
    :param progress: report on standard error
    """
    positions = whole_number("positions", positions, 1, MAX_POSITIONS)
    brief = true_or_false("brief", brief)
    if split not in tuple(FIRST_GAME):
        raise FieldError("split", f"must be 'train' or 'test', not {short_repr(split)}")
    if isinstance(min_gap, bool) or not isinstance(min_gap, Real) or not 0 <= min_gap < 1:
        raise FieldError("min_gap", f"must be a win rate below 1, such as 0.02, not {short_repr(min_gap)}")
    if out is not None:
        _check_new_file(Path(out))
    opponent = open_agent(against, allow_code, extrapolate)
    player = opponent if agent is None else open_agent(agent, allow_code, extrapolate)
    spec = choose_table([player, opponent], game, players, rules)
    need_turns(spec.game)
    seed = checked_seed(seed)
    samples = usual_samples(spec, DEFAULT_SAMPLES) if samples is None else samples

    with counting("Positions", positions, progress, unit="positions") as count:
        grader = Grader(opponent, spec, samples=samples, seed=seed, threads=threads)
        decisions = _play(player.for_table(grader.spec), grader, seed, FIRST_GAME[split])
        valued = _with_values(decisions, grader, positions, float(min_gap), count)
        rows = list(_rows(valued, grader, brief))
    if out is not None:
        _check_new_file(Path(out))
        write_atomically(Path(out), (json.dumps(row).encode() + b"\n" for row in rows))
    return rows


@dataclass(frozen=True)
class _Position:
    """One decision, as it was before the move.

    :param events: all that the seat has seen in its game so far
    :param estimate: the values, if they had to be worked out at the table
    """

    game: int
    step: int
    view: Json
    records: Records
    events: list[Json]
    estimate: Estimate | None


def _play(player: Agent, grader: Grader, seed: int, first_game: int) -> Iterator[_Position]:
    """The decisions of `player`, which has seat k mod the players in game k, without end."""
    spec = grader.spec
    line_ups = around(spec.players, 1)
    live = LiveTable(spec).reset(seed, game=first_game)
    seating = Seating(live, [player, grader.against], lambda _, games: line_ups[games % spec.players])
    games_without_a_decision = 0
    for game in itertools.count(first_game):
        live.reset(seed, game=game)
        seat = game % spec.players
        events: list[Json] = []
        games_without_a_decision += 1
        while not (live.over or live.terminated[seat]):
            if live.turn == seat and len((view := live.view(seat))["legal"]) > 1:
                games_without_a_decision = 0
                events = events + live.events(seat, len(events))
                # A house rule may read what a view leaves out and a prompt shows, such as the suits.
                estimate = grader.of_table(live) if spec.game.replaced else None
                yield _Position(game, len(live.history), view, live.records.copy(), events, estimate)
            seating.step()
        if games_without_a_decision >= MAX_SKIPPED_IN_A_ROW:
            raise InputError(f"in {spec}, a seat never has a choice of moves")


def _with_values(
    decisions: Iterator[_Position], grader: Grader, wanted: int, min_gap: float, count: Count
) -> Iterator[tuple[_Position, Estimate]]:
    """The first `wanted` of `decisions` whose moves differ by at least `min_gap`."""
    kept = 0
    skipped_in_a_row = 0
    while True:
        size = min(MAX_VALUED_AT_ONCE, max(wanted - kept, MIN_VALUED_AT_ONCE if min_gap else 1))
        batch = list(itertools.islice(decisions, size))
        estimates = [position.estimate for position in batch if position.estimate]
        estimates = estimates or grader.of_views([position.view for position in batch])
        for position, estimate in zip(batch, estimates, strict=True):
            values = [value for value in estimate.action_values if value is not None]
            if max(values) - min(values) < min_gap:
                skipped_in_a_row += 1
                continue
            yield position, estimate
            count(1)
            kept += 1
            skipped_in_a_row = 0
            if kept == wanted:
                return
        if skipped_in_a_row >= MAX_SKIPPED_IN_A_ROW:
            problem = f"no moves differ by {min_gap:g} in {skipped_in_a_row:,} positions in a row: lower it"
            raise FieldError("min_gap", problem)


def _rows(valued: Iterator[tuple[_Position, Estimate]], grader: Grader, brief: bool) -> Iterator[Json]:
    for _, in_one_game in itertools.groupby(valued, lambda pair: pair[0].game):
        prompter = None
        events_heard = 0
        for position, estimate in in_one_game:
            prompter = prompter or Prompter(grader.spec, position.view["seat"])
            question = prompter.prompt(position.records, position.events[events_heard:], brief)
            events_heard = len(position.events)
            yield {
                "prompt": question.text,
                "moves": list(question.moves.values()),
                "action_values": [estimate.action_values[action] for action in question.moves],
                "errors": [estimate.errors[action] for action in question.moves],
                "exact": estimate.exact,
                "other_names": _other_names(question),
                "view": position.view,
                "against": grader.against.name,
                "seed": grader.seed,
                "game": position.game,
                "step": position.step,
                "format": FORMAT,
            }


def _other_names(question: Question) -> list[list[str]]:
    """Each further name that a reply may give, with the legal move that it stands for, or "" if illegal."""
    listed = {plain_name(move) for move in question.moves.values()}
    return [
        [name, "" if action is None else question.moves[action]]
        for name, action in question.actions.items()
        if name not in listed
    ]


def _check_new_file(path: Path) -> None:
    """Refuse before the work what could not be written after it."""
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise FieldError("out", f"cannot write in {folder}")
    if os.path.lexists(path):
        raise FieldError("out", f"{path} already exists, and is never overwritten: choose another file")
