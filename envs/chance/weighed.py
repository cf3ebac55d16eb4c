"""Tables made from views, whose hidden cards are weighed by how the others played."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from trevite.common.errors import FieldError
from trevite.common.types import Records
from trevite.common.validation import StrictModel, Whole
from trevite.envs.chance.asking import MemorylessPolicy
from trevite.envs.chance.dice import MAX_DICE
from trevite.envs.chance.rounds import as_tables, traced, with_rounds
from trevite.envs.chance.sampler import Positions
from trevite.envs.engine.cards import CODES, CardName, card_names
from trevite.envs.engine.kernels import kernels_for
from trevite.envs.engine.table import copy_fields
from trevite.envs.live import LiveTable
from trevite.envs.views import Position, read_view

MAX_CHAINS = 1024  # for one view
THINNING = 64  # between the deals of a chain that gives several
CHAINS_AT_ONCE = 8192

Bits = Annotated[Whole, Field(ge=0, lt=1 << 64)]


class Deal(StrictModel):
    """All the chance of a view's round. A replay keeps it, since its seed alone gives an unweighed deal."""

    deck: list[CardName]  # at the last shuffle
    generators: list[Bits]  # before each move of the round
    dice: Annotated[list[Bits], Field(max_length=MAX_DICE)] | None = None  # of a round that is `in_order`


def deal_weighed(records: Records, views: Sequence[Position], policy: MemorylessPolicy, seed: int) -> None:
    """Deal `records` again, which hold the `views` in equal runs."""
    copies = len(records) // len(views)
    chains = min(copies, MAX_CHAINS)
    deals = -(-copies // chains)
    slots = records["slots"].copy()
    generators = records["rng"].copy()
    at_once = CHAINS_AT_ONCE // chains
    for first in range(0, len(views), at_once):
        some = views[first : first + at_once]
        position_of, number = np.divmod(np.arange(len(some) * chains), chains)
        positions = Positions.of_views(some[0].spec, some, seed)[position_of]
        starts = positions.afresh((first + position_of) * MAX_CHAINS + number)
        words = starts.chains().draw(policy, deals, THINNING).reshape(len(some), chains, deals, -1)
        # Table i of a view is deal i // chains of its chain i % chains, however many copies there are.
        by_view = words.swapaxes(1, 2).reshape(len(some), chains * deals, -1)
        tables = as_tables(some[0].spec, by_view[:, :copies].reshape(len(some) * copies, -1))
        copy_fields(tables, records[first * copies :][: len(tables)])
    records["slots"] = slots
    records["rng"] = generators


def weighed_deal(view: object, policy: MemorylessPolicy, seed: int) -> Deal | None:
    """One deal for `with_deal`, or None if no move since the last shuffle tells of the hidden cards."""
    chains = _position(view, seed).chains()
    round = chains.records["round"][0]
    if not round["moves"]:
        return None
    chains.draw(policy, 1)
    deck = round["order"][: chains.records["cards"][0]]
    return Deal(
        deck=card_names(deck),
        generators=round["generators"][: round["moves"]].tolist(),
        dice=round["dice"][: round["dice_rolled"]].tolist() if round["in_order"] else None,
    )


def with_deal(live: LiveTable, deal: Deal) -> LiveTable:
    """Play the round of a table that was just made from a view again, on `deal`."""
    assert live.seed is not None
    view = live.origin["view"]
    expected = live.view(view["seat"])
    round = _position(view, live.seed).chains().records["round"][0]
    records = live.records
    deck = [CODES[name] for name in deal.deck]
    misfit = FieldError(("origin", "deal"), "does not lead to the view")
    is_the_deck = sorted(deck) == sorted(records["deck"][0, : records["cards"][0]])
    if not is_the_deck or not 0 < len(deal.generators) == round["moves"]:
        raise misfit
    if deal.dice and len(deal.dice) > len(round["dice"]):
        raise misfit

    unchanged = {
        name: records[name].copy() for name in ("rng", "steps", "slots", "entrants", "stacked", "news")
    }
    copy_fields(as_tables(live.spec, np.array(round["start"])[None]), records)
    records["deck"][0, : len(deck)] = deck
    records["noted"] = records["heard"] = 0
    kernels = live.spec.kernels
    if deal.dice is not None:  # only the rules that record a round can follow a list of dice
        kernels = kernels_for(traced(live.spec.game).recording, len(live.spec.moves))
        records = _in_order(live, deal.dice)
    for move, generator in enumerate(deal.generators):
        if records["over"][0]:
            raise misfit
        records["rng"] = generator
        records["steps"] = round["steps"][move]
        if move == 0:
            kernels.begin(records)
        else:
            action = np.array([round["actions"][move]], np.int64)
            kernels.advance(records, action, live.rewards.copy(), live.terminated.copy())
    copy_fields(records, live.records)
    for name, value in unchanged.items():
        live.records[name] = value
    if live.view(view["seat"]) != expected:
        raise misfit
    live.origin["deal"] = deal.model_dump(exclude_none=True)
    return live


def _in_order(live: LiveTable, dice: list[int]) -> Records:
    """A copy of the table `with_round`, which draws from the top of its deck and rolls `dice`."""
    records = with_rounds(live.spec, live.records, np.zeros(1, np.int64))
    records["stacked"] = records["cards"]
    records["round"]["in_order"] = True
    records["round"]["given_dice"] = len(dice)
    records["round"]["trial_dice"][0, : len(dice)] = dice
    return records


def _position(view: object, seed: int) -> Positions:
    """Its key is the seed itself, so that a stored replay finds the same round in any release."""
    position = read_view(view)
    return replace(Positions.of_views(position.spec, [position], seed), keys=np.array([seed], np.uint64))
