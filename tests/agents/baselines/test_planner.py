import numpy as np
import pytest
from bots import decisions, random_network

from trevite import agents, arena
from trevite.common.errors import InputError
from trevite.envs.spec import Spec


def move(stacks, pile, turner, glimpse=0.0, **rules):
    """The planner's, in seat 0, where it has seen all these ranks go under the stacks. The pile lies open."""
    events, suits = [], {}
    for seat, ranks in enumerate(stacks):
        ranks = [
            rank for place, rank in enumerate(pile) if (turner + len(pile) - 1 - place) % 2 == seat
        ] + ranks
        for rank in ranks:
            card = f"{rank}{'DCSB'[suits.setdefault(rank, 0) % 4]}"
            suits[rank] += 1
            events += [{"type": "turn", "seat": seat, "count": 1}]
            events += [{"type": "card", "seat": seat, "card": card, "match": False}]
        events += [{"type": "take", "seat": seat, "cards": len(ranks), "reason": "slowest"}]
    for place in range(len(pile)):
        events += [{"type": "turn", "seat": (turner + len(pile) - 1 - place) % 2, "count": place + 1}]
    view = {"game": "manaccia", "seat": 0, "rules": rules, "stacks": list(map(len, stacks)), "turner": turner}
    view |= {"pile": len(pile), "count": len(pile), "glimpses": [glimpse]}
    return agents.load("planner").move(view, events=events, memory="")["move"]


@pytest.mark.slow
def test_a_known_card_outweighs_any_glimpse():
    assert move([[9, 9], [8, 8, 8, 8]], [1], 1, glimpse=-9) == "slap"
    assert move([[9, 9], [8, 8, 8, 8]], [5], 1, glimpse=9) == "wait"


def test_the_planner_slaps_falsely_to_turn_the_others_last_card_into_a_match():
    # Left alone, the other's last card passes on the count of 2. After a penalty it comes on 1.
    assert move([[9, 9, 9], [1]], [5], 0) == "slap"
    assert move([[9, 9, 9], [2]], [5], 0) == "wait"


def test_the_planner_slaps_falsely_to_run_out_before_a_match():
    assert move([[3], [6, 7, 9]], [5], 0) == "slap"
    assert move([[4], [6, 7, 9]], [5], 0) == "wait"


@pytest.mark.slow
def test_the_planner_beats_sharp():
    rules = {"ticks": 2, "decks": 1}
    result = arena.evaluate("planner", "sharp", game="manaccia", players=2, rules=rules, games=1500)
    assert result.verdict == "better"


@pytest.mark.parametrize("rules", [{"stay_in": True}, {"ranks": 3}])
def test_a_bot_recalls_from_its_events_what_a_batch_does(rules):
    spec = Spec.of("manaccia", 3, {"decks": 1, "ticks": 2} | rules, observation="recall")
    network, memory, past = random_network(spec), None, []
    played = decisions(spec, network, seats=[0], most_steps=200)
    for view, events, wanted in played:
        answer, past = network.move(view, events=events, memory=memory), past + events
        assert answer["probabilities"] == pytest.approx(wanted, abs=1e-5)
        memory = answer["memory"]
    assert network.move(view, events=past)["probabilities"] == pytest.approx(wanted, abs=1e-5)
    assert not np.allclose(network.move(view, events=[], memory="")["probabilities"], wanted, atol=1e-3)


def test_events_with_more_of_a_rank_than_the_deck_has_are_refused():
    with pytest.raises(InputError, match="events: show cards that this game's deck does not hold"):
        move([[9] * 5, [8]], [5], 0, decks=1)
