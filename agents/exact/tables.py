"""A table's plan and forest, each worked out once."""

import dataclasses
import functools

import numpy as np

from trevite.agents.exact import cache
from trevite.agents.exact.forest import MAX_BYTES, Forest, grow_forest
from trevite.agents.exact.grower import Grower, rules_hash
from trevite.agents.exact.survey import NOWHERE, Plan, forgets, survey
from trevite.agents.exact.trees import Cuts, TooLarge
from trevite.agents.exact.values import REPLY, first_guess, sweep
from trevite.common.errors import InputError
from trevite.common.progress import counting
from trevite.envs.spec import SMALL_TABLE, Spec

LEAST_MAX_STEPS = 10_000  # the methods ignore truncation, whose chance is then far below rounding
SHOWN_POSITIONS = 10_000_000  # from this size on, growing a forest shows its progress
MATTERS = 1e-10  # a difference in a move's value between histories that are observed alike


def table_of(spec: Spec) -> Spec:
    """`spec` as the exact methods observe it."""
    return spec.observed("summary", spec.players).with_slots(spec.players)


@functools.lru_cache(maxsize=256)
def plan_of(spec: Spec) -> Plan:
    """For a `table_of`. It takes a few seconds at most, but for compiling the game's rules."""
    if spec.rules.max_steps < LEAST_MAX_STEPS:
        return Plan(
            f"exact values are those of whole games, so max_steps must be at least {LEAST_MAX_STEPS:,}"
        )
    try:
        known = rules_hash(spec)
    except InputError as error:
        return Plan(str(error))
    if spec.players > SMALL_TABLE:  # whose records are of another type, and would be compiled for
        smaller = plan_of(Spec.of(spec.game.id, SMALL_TABLE, spec.changed_rules))
        if smaller.refusal:
            return Plan(f"{spec} is beyond reach, for even {smaller.refusal}")
    if stored := cache.read("plan", spec, known):
        return Plan(cuts=Cuts(*stored[0].pop("cuts")), **stored[0])
    return _kept(spec, survey(spec))


def _kept(spec: Spec, plan: Plan) -> Plan:
    cache.write("plan", spec, rules_hash(spec), dataclasses.asdict(plan), {})
    return plan


@functools.lru_cache(maxsize=4)
def forest_of(spec: Spec) -> Forest | str:
    """For a `table_of`: its forest, or the reason that it has none."""
    plan = plan_of(spec)
    if plan.refusal:
        return plan.refusal
    if stored := cache.read("forest", spec, rules_hash(spec)):
        return Forest(**stored[1])
    forest = _grown(spec, plan)
    if isinstance(forest, str) and plan.cuts.at != NOWHERE.at:
        uncut = survey(spec, (NOWHERE,))  # a secret may outlast the cuts
        forest = forest if uncut.refusal else _grown(spec, uncut)
    if isinstance(forest, str):
        _kept(spec, Plan(forest))
        plan_of.cache_clear()
    else:
        cache.write("forest", spec, rules_hash(spec), {}, forest._asdict())
    return forest


def _grown(spec: Spec, plan: Plan) -> Forest | str:
    shown = plan.positions > SHOWN_POSITIONS
    with counting(f"Working out {spec}, once", int(plan.trees), shown, "trees") as count:
        try:
            forest = grow_forest(Grower(spec, plan.cuts, plan.alike), count)
        except TooLarge:
            return f"{spec} is too large: its trees take over {MAX_BYTES >> 20} MB"
    return forgets(spec) if _forgetting_matters(forest) else forest


def _forgetting_matters(forest: Forest) -> bool:
    """Whether a move is worth more after one history than after another that is observed alike.

    The values are rational in the others' probabilities: if they agree for random ones, they agree for all.
    """
    if len(forest.rows) == len(forest.keys):
        return False
    odds = np.random.default_rng(0).uniform(0.1, 1, forest.masks.shape) * forest.masks
    policy, rows = odds / odds.sum(axis=1, keepdims=True), forest.rows
    apart = forest._replace(rows=np.arange(len(rows), dtype=np.int32), masks=forest.masks[rows])
    values, by_row = sweep(apart, policy[rows], first_guess(forest, True), REPLY)[0], np.empty_like(policy)
    by_row[rows] = values
    return bool((np.abs(values - by_row[rows])[apart.masks.sum(axis=1) > 1] > MATTERS).any())
