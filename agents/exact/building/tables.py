"""A table's survey and its graph, each worked out once and stored. Both raise `NotExact` to refuse."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

from trevite.agents.exact.best_response import best_response
from trevite.agents.exact.building.assembly import build_graph
from trevite.agents.exact.building.batches import Decomposition
from trevite.agents.exact.building.builder import SubgameBuilder, rules_hash
from trevite.agents.exact.building.recall import observations_suffice, rate_against_arbitrary_policy
from trevite.agents.exact.building.survey import ONE_TREE, Survey, survey
from trevite.agents.exact.cache import CacheFile, once_per_table
from trevite.agents.exact.checking import check_against_play
from trevite.agents.exact.graph import SubgameGraph, uniform_policy
from trevite.agents.exact.refusals import NotExact, TooLarge, imperfect_recall
from trevite.common.errors import InputError
from trevite.common.progress import counting, doing
from trevite.envs.spec import Spec

MIN_MAX_STEPS = 10_000  # the methods ignore truncation, whose chance is then far below rounding
# Events can show what observations do not: the suit of a player's own card, or a card that is turned face up.
# If knowing that adds more than this to a best response's win rate, the observation's figure would mislead.
MAX_GAIN_FROM_EVENTS = 1e-5


class CheckedGraph(NamedTuple):
    """A graph that has agreed with real play."""

    graph: SubgameGraph
    events_tell_more: bool  # its action values are right only for a player who sees nothing but observations


def canonical(spec: Spec) -> Spec:
    """`spec` as the exact methods observe it. The functions below take only such a table."""
    return spec.observed("summary", spec.players).with_slots(spec.players)


@once_per_table(size=256)
def survey_of(spec: Spec) -> Survey:
    """It takes a few seconds at most, apart from compiling the game's rules."""
    if spec.rules.max_steps < MIN_MAX_STEPS:
        raise NotExact(
            f"exact values are those of whole games, so max_steps must be at least {MIN_MAX_STEPS:,}"
        )
    file = _survey_file(spec)
    if stored := file.read():
        fields = stored.header
        if "refusal" in fields:
            raise (TooLarge if fields["too_large"] else NotExact)(fields["refusal"])
        return Survey(Decomposition(*fields.pop("decomposition")), **fields)
    with doing(f"Sizing up {spec} for exact values"), _storing_refusals(file):
        result = survey(spec)
    file.write(dataclasses.asdict(result), {})
    return result


@once_per_table(size=4)
def graph_of(spec: Spec) -> CheckedGraph:
    """The first call for a table builds the graph, which can take minutes."""
    surveyed = survey_of(spec)
    file = CacheFile("graph", spec, rules_hash(spec))
    if stored := file.read():
        return CheckedGraph(SubgameGraph(**stored.tensors), stored.header["events_tell_more"])
    with doing(f"Working out {spec}, once"):
        with _storing_refusals(_survey_file(spec)):
            graph, events_tell_more = _build_in_any_way(spec, surveyed)
        # This refusal is not stored, since play may have been compiled before a rule's array was changed.
        response = best_response(graph, uniform_policy(graph.masks), spec)
        check_against_play(spec, response, forced_moves=len(graph.rows) == len(graph.keys))
        file.write({"events_tell_more": events_tell_more}, graph._asdict())
    return CheckedGraph(graph, events_tell_more)


def _survey_file(spec: Spec) -> CacheFile:
    try:
        return CacheFile("survey", spec, rules_hash(spec))
    except InputError as error:  # the rules cannot be scripted
        raise NotExact(str(error)) from None


@contextlib.contextmanager
def _storing_refusals(survey_file: CacheFile) -> Iterator[None]:
    """A refusal takes the place of the survey, so that no process tries the table again."""
    try:
        yield
    except NotExact as refusal:
        survey_file.write({"refusal": str(refusal), "too_large": isinstance(refusal, TooLarge)}, {})
        survey_of.forget()
        raise


def _build_in_any_way(spec: Spec, surveyed: Survey) -> CheckedGraph:
    try:
        return _build(spec, surveyed)
    except NotExact:
        if surveyed.decomposition.stop_at == ONE_TREE.stop_at:
            raise
        # A player's secret may outlast what looked like a public state. A short game also fits in one tree.
        with contextlib.suppress(NotExact):
            return _build(spec, survey(spec, (ONE_TREE,)))
        raise


def _build(spec: Spec, surveyed: Survey) -> CheckedGraph:
    """A graph in which a best response needs only its observations."""
    informed = _build_graph(spec, surveyed, seen_as=surveyed.card_classes)
    if observations_suffice(informed, spec):
        return CheckedGraph(informed, events_tell_more=False)
    if surveyed.decomposition.after_every_step:
        raise imperfect_recall(spec)
    informed_rate = rate_against_arbitrary_policy(informed, spec)
    del informed

    graph = _build_graph(spec, surveyed, seen_as=None)
    if not observations_suffice(graph, spec):
        raise imperfect_recall(spec)
    if informed_rate - rate_against_arbitrary_policy(graph, spec) > MAX_GAIN_FROM_EVENTS:
        raise NotExact(f"{imperfect_recall(spec)}: the suits of cards, or cards that are shown face up")
    return CheckedGraph(graph, events_tell_more=True)


def _build_graph(spec: Spec, surveyed: Survey, seen_as: list[int] | None) -> SubgameGraph:
    new_builder = functools.partial(SubgameBuilder, spec, surveyed.decomposition, surveyed.dealt_as, seen_as)
    with counting(f"Working out {spec}, once", int(surveyed.subgames), True, "subgames") as count:
        return build_graph(new_builder, surveyed.positions / surveyed.subgames, count)
