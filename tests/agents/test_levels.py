import dataclasses

import numpy as np
import pytest
from bots import GIARDINO, MANACCIA, STOP, bot, random_network
from cli import trevite

from trevite import agents, arena, envs
from trevite.agents.protocol import compiled_policy
from trevite.agents.reflexes import reflexes_of
from trevite.agents.reflexes.manaccia import READINESS
from trevite.envs import manaccia, stop
from trevite.envs.spec import Spec


class Swaps(agents.Player):
    def choose(self, view, events):
        return 1


class SlapsMatches(agents.Player):
    """At noise 0, where a glimpse tells the truth."""

    def choose(self, view, events):
        return int(view["glimpses"][-1] > 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pretrained", "expert"])
@pytest.mark.parametrize(
    "table",
    [
        {"game": "stop", "games": 3000},
        {"game": "giardino_fiorito", "games": 2000, "paired": True},
        {"game": "manaccia", "games": 60, "players": 2, "rules": {"max_steps": 1500}},
    ],
    ids=lambda table: table["game"],
)
def test_each_level_beats_the_one_below(name, table):
    for level in range(2, 6):
        result = arena.evaluate(f"{name}@{level}", f"{name}@{level - 1}", **table)
        assert result.verdict == "better", result


def test_level_five_is_the_agent_as_it_is_and_a_level_replaces_another():
    full, weak = agents.load("pretrained"), agents.load("pretrained@2")
    for view in STOP, GIARDINO, MANACCIA:
        assert full.move(view, 0, level=5) == weak.move(view, 0, level=5) == full.move(view, 0)
        assert full.move(view, 0, level=2) == weak.at_level(2).move(view, 0) == weak.move(view, 0)
        assert weak.move(view, 0)["probabilities"] != full.move(view, 0)["probabilities"]


def test_a_mistake_is_any_legal_move():
    found = agents.load("casual").move(GIARDINO, level=2)["probabilities"]
    assert found == pytest.approx([0.4 / 2 + 0.6 / 4, 0.6 / 4, 0] * 2)


def test_in_manaccia_a_lower_level_is_slower_and_varied_and_still_slaps():
    expert, means = agents.load("expert", "manaccia", seed=0), []
    for level in range(1, 6):
        delays = [delay for _ in range(150) if (delay := expert.react("3B", 3, level=level))]
        assert len(delays) > 140
        assert len(set(delays)) >= 4
        means.append(np.mean(delays))
    assert means == sorted(means, reverse=True)
    assert means[0] > 500 > 400 > means[-1]


@pytest.mark.parametrize("ticks", [1, 3, 9])
def test_no_slap_is_held_back_beyond_the_window_and_none_is_added(ticks):
    expert = agents.load("expert@1", "manaccia", rules={"noise": 0, "ticks": ticks}, seed=0)
    assert all(300 <= expert.react(3, 3) <= 300 + 60 * min(ticks - 1, 5) for _ in range(30))
    assert {expert.react(3, 4) for _ in range(10)} == {None}


def test_a_player_at_a_level_lapses_as_often_as_an_agent():
    weak = agents.load(Swaps, seed=0).at_level(2)
    assert np.mean([weak.move(STOP, events=[], memory="")["action"] for _ in range(400)]) == pytest.approx(
        0.7, abs=0.07
    )
    view = MANACCIA | {"glimpses": [1, 1, 1]}
    slow = agents.load(SlapsMatches, seed=0).at_level(2)
    slapped = np.mean([slow.move(view, events=[], memory="")["action"] for _ in range(400)])
    assert slapped == pytest.approx(READINESS[2][2], abs=0.07)


@pytest.mark.parametrize("agent", [SlapsMatches, "sharp", agents.Mixture(["expert", SlapsMatches])])
def test_a_level_is_seated_round_a_player_a_memory_and_a_mixture(agent):
    weak = agents.load(agent).at_level(1)
    table = {"game": "manaccia", "players": 2, "rules": {"noise": 0, "decks": 1}, "games": 8}
    result = arena.evaluate(weak, "expert@4", **table)
    assert (result.win_rate, result.agent[-2:]) == (0, "@1")
    assert arena.evaluate(weak.at_level(5), "expert@4", **table).win_rate == 1


def test_a_level_leaves_the_memory_to_the_agent():
    view = MANACCIA | {"turner": 0}
    events = [{"type": "card", "seat": 1, "card": "7D", "match": False}]
    full, weak = (agents.load("sharp").move(view, events=events, memory="", level=level) for level in (5, 1))
    assert weak["memory"] == full["memory"]
    assert weak["probabilities"] == [1, 0] != full["probabilities"]


def test_the_command_line_and_a_request_take_a_level():
    result = trevite(
        "eval", "expert@1", "--against", "expert@3", "--game", "stop", "--games", 5000, "--json"
    ).json
    assert (result["agent"], result["against"], result["verdict"]) == ("expert-v0@1", "expert-v0@3", "worse")
    requests = [
        STOP,
        STOP | {"level": 5},
        {"level": 3, "view": STOP},
        {"level": 3, "view": STOP | {"level": 4}},
    ]
    assert [each["probabilities"][0] for each in bot(requests, "expert@2")] == pytest.approx(
        [0.3, 0, 0.2, 0.1]
    )
    card = {"card": 3, "count": 3, "rules": {"noise": 0}}
    assert min(each["delay_ms"] for each in bot([card | {"level": 1}] * 20, "expert")) >= 420


def test_a_path_takes_a_level_unless_the_ending_is_its_own(tmp_path):
    random_network(Spec.of("stop")).save(tmp_path / "run@1" / "agent.safetensors")
    own, weak = (agents.load(f"{tmp_path / 'run@1'}{level}") for level in ("", "@2"))
    assert own.move(STOP, 0) == weak.move(STOP, 0, level=5) != weak.move(STOP, 0)


@pytest.mark.parametrize("level", [0, 6, 2.5, "3", True])
def test_a_level_outside_one_to_five_is_refused(level):
    with pytest.raises(envs.InputError, match=r"^level: "):
        agents.load("expert").move(STOP, level=level)
    assert bot([STOP | {"level": level}], "expert")[0]["field"] == ["level"]


@pytest.mark.parametrize(("game", "name"), [("stop", "pretrained@2"), ("giardino_fiorito", "random@4")])
def test_a_levels_compiled_policy_gives_the_very_probabilities_of_python(game, name):
    agent = agents.load(name, game, 4, {"lives": 2} if game != "stop" else None)
    batch = envs.Batch(game, tables=200, players=4, **agent.spec.changed_rules)
    batch.reset()
    observations, masks = batch.observations[:, 0], batch.masks[:, 0]
    compiled = compiled_policy(agent, len(masks)).probabilities(observations, masks)
    assert np.array_equal(compiled, agent.probabilities(observations, masks))


def test_a_level_against_the_clock_has_no_random_moves_in_compiled_code_either():
    assert compiled_policy(agents.load("expert", "manaccia"), 1)
    assert compiled_policy(agents.load("expert@3", "manaccia"), 1) is None


def test_a_game_made_from_manaccia_keeps_its_reflexes():
    made = dataclasses.replace(manaccia.GAME, name="made_from_manaccia")
    assert reflexes_of(made) is reflexes_of(manaccia.GAME) is not None
    assert reflexes_of(stop.GAME) is None
