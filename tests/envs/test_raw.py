"""Raw observations and the full state."""

import numpy as np
import pytest
from tables import name, random_turns, started

from trevite import envs
from trevite.envs.giardino_fiorito import observation as summary
from trevite.envs.giardino_fiorito import raw
from trevite.envs.manaccia import raw as manaccia
from trevite.envs.spec import Spec
from trevite.envs.stop import raw as stop

GAMES = ["stop", "giardino_fiorito", "salta_cavallo", "manaccia"]


def decisions(game, players, **rules):
    """Each real decision's raw observation, with the events since that seat's last one."""
    env, read = started(game, players, rules | {"observation": "raw"}), {}
    for _ in random_turns(env):
        agent, seen = env.agent_selection, env.observe(env.agent_selection)
        if seen["action_mask"].sum() > 1:
            events = env.events(agent, read.get(agent, 0))
            read[agent] = read.get(agent, 0) + len(events)
            yield env, seen["observation"], events


def test_the_cards_turned_add_up_to_the_counts_that_the_summary_gives():
    counted, checked = {}, 0
    for env, seen, _ in decisions("giardino_fiorito", 3, lives=9):
        agent = env.agent_selection
        counted[agent] = seen[raw.SEEN : raw.SEEN + 3] + (0 if seen[raw.FRESH] else counted[agent])
        told = envs.from_view(env.view(agent)).observe(agent)["observation"]
        unseen = told[summary.UNSEEN : summary.UNSEEN + 3] * [19, 19, 2]
        assert counted[agent] + unseen == pytest.approx([19, 19, 2])
        checked += 1
    assert checked > 30
    assert not {"unseen", "lead", "edge"} & set(raw.LAYOUT.names)


def test_manaccia_shows_the_last_card_and_who_took_the_pile():
    taken = 0
    for env, seen, events in decisions("manaccia", 2, max_steps=600):
        cards = [event for event in events if event["type"] == "card"]
        takers = [event["seat"] for event in events if event["type"] == "take"]
        ranks = np.flatnonzero(seen[manaccia.LAST_CARD : manaccia.LAST_CARD + 10]) + 1
        assert ranks.tolist() == [int(event["card"][:-1]) for event in cards[-1:]]
        took = seen[manaccia.HEAD + manaccia.TOOK :: manaccia.SLOT].tolist()
        assert took == [
            any((name(seat) == env.agent_selection) == own for seat in takers) for own in (True, False)
        ]
        taken += len(takers)
    assert taken > 10


def test_stop_shows_the_last_showdown_once():
    shown = 0
    for env, seen, events in decisions("stop", 3, lives=9):
        own = [
            e["card"] for e in events if e["type"] == "showdown" and name(e["seat"]) == env.agent_selection
        ]
        ranks = np.flatnonzero(seen[stop.HEAD + stop.SHOWED :][:13]) + 1
        assert ranks.tolist() == [int(card[:-1]) for card in own[-1:]]
        shown += len(own)
    assert shown > 10


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_a_batch_gives_the_raw_observations_of_the_pettingzoo_environment(game):
    batch = envs.Batch(game, 1, 3, seed=4, observation="raw", max_steps=300)
    env = started(game, 3, {"observation": "raw", "max_steps": 300}, seed=4, face=envs.parallel_env)
    rng, space = np.random.default_rng(0), env.observation_space("player_0")["observation"]
    batch.reset()
    observations, _ = env.reset(seed=4)
    while not batch.done[0]:
        actions = (batch.masks[0] * rng.random(batch.masks[0].shape)).argmax(axis=1)
        movers = {name(seat): place for place, seat in enumerate(batch.seats[0]) if seat >= 0}
        for agent, place in movers.items():
            assert observations[agent]["observation"].tolist() == batch.observations[0, place].tolist()
            assert space.contains(observations[agent]["observation"])
        batch.step(actions[None])
        observations, *_ = env.step(
            {agent: actions[movers[agent]] if agent in movers else 0 for agent in env.agents}
        )


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("players", [2, 9])
def test_the_state_is_scaled_as_its_layout_says_and_holds_more_than_the_observation(game, players):
    batch, rng = envs.Batch(game, 50, players), np.random.default_rng(0)
    low, high = Spec.of(game, players).observed("state").layout.bounds(players)
    batch.reset()
    for _ in range(60):
        state = batch.state()
        assert ((low <= state) & (state <= high)).all()
        batch.step((batch.masks * rng.random(batch.masks.shape)).argmax(axis=2))
    head, slot = (sum(feature["size"] for feature in batch.state_layout[part]) for part in ("head", "slot"))
    assert state.shape[1] == head + players * slot > batch.observations.shape[2]
