import copy
import pickle
import sys

import numpy as np
import pytest
from players import Rule, stop_view, untrained
from tables import every_game

from trevite import agents, envs
from trevite.agents import built_in
from trevite.agents.loading import split_line_up
from trevite.agents.stored.writing import write_agent
from trevite.envs import InputError, registry

OWN_MODULE = """
import numpy as np
from trevite import agents

class Swapper(agents.Agent):
    def __init__(self):
        self.row = [0.0, 1.0]

    def probabilities(self, observations, masks):
        return np.tile(self.row, (len(masks), 1))

class Unfinished(agents.Agent):
    pass

ready, number = Swapper(), 3

def make():
    return Swapper()

def needs(argument):
    return Swapper()
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "my_swapper.py").write_text(OWN_MODULE)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_swapper", None)


@every_game
@pytest.mark.parametrize("name", ["random", "casual", "expert"])
def test_a_plain_name_is_an_alias_of_a_versioned_one(game, name):
    for given in name, f"{name}-v0", name.title():
        agent = agents.load(given, game, 3)
        assert (agent.name, agent.spec.game.name, agent.spec.players) == (f"{name}-v0", game, 3)


def test_a_newer_version_takes_the_plain_name_and_leaves_the_old_one(monkeypatch):
    monkeypatch.setattr(registry, "_PARTS", copy.deepcopy(registry._PARTS))
    timid = {"timid-v2": lambda _: Rule(None), "timid-v10": lambda _: Rule(None)}
    envs.register(registry.find("stop"), baselines=timid)
    assert agents.load("expert", "stop").name == "expert-v0"
    try:
        assert [agents.load(name, "stop").name for name in ("timid", "timid-v2")] == ["timid-v10", "timid-v2"]
        with pytest.raises(InputError, match="Manaccia has no agent 'timid'"):
            agents.load("timid", "manaccia")
    finally:
        built_in.build.cache_clear()


@pytest.mark.slow
def test_solved_is_a_name_too():
    agent = agents.load("solved", "stop", 2, {"lives": 1})
    assert (agent.name, agent.move(stop_view([1], lives=[1, 1]))["move"]) == ("solved-v0", "swap")


def test_a_name_without_a_game_answers_the_views_of_every_game_but_no_bare_observation():
    agent = agents.load("expert")
    salta = {"game": "salta_cavallo", "seat": 0, "dealer": 1, "lives": [3, 3], "turned": []}
    assert [agent.move(view)["action"] for view in (stop_view([1]), salta)] == [1, 0]
    with pytest.raises(InputError, match="game="):
        agent.act({"observation": np.zeros(54), "action_mask": [1, 1]})


def test_an_agent_loaded_for_one_table_answers_other_sizes_and_rules_but_no_other_game():
    agent = agents.load("expert", "stop", 4)
    assert agent.move(stop_view([3], [None] * 30))["move"] == "keep"
    assert agent.move(stop_view([8], ["keep", None], rules={"ranks": 13}))["move"] == "swap"
    env = envs.env("giardino_fiorito")
    env.reset(seed=0)
    with pytest.raises(InputError, match="loaded for Stop, not Giardino"):
        agent.move(env.unwrapped.view(env.agent_selection))
    with pytest.raises(InputError, match="no observations of shape"):
        agent.act(env.observe(env.agent_selection))


def test_each_loaded_agent_samples_from_its_own_seed():
    first, again, other = (agents.load("random", "stop", 2, seed=seed) for seed in (1, 1, 2))
    moves = [[agent.move(stop_view([5]))["action"] for _ in range(40)] for agent in (first, again, other)]
    assert moves[0] == moves[1] != moves[2]


def test_loaded_agents_can_be_sent_to_other_processes():
    for agent in agents.load("expert"), agents.load("expert", "stop", 2):
        assert pickle.loads(pickle.dumps(agent)).move(stop_view([1]))["move"] == "swap"


def test_a_stored_agent_supplies_its_table_as_defaults(tmp_path):
    write_agent(untrained("stop", 5, lives=2), tmp_path / "agent.safetensors")
    for name in tmp_path, str(tmp_path / "agent.safetensors"):
        agent = agents.load(name)
        assert (agent.name, str(agent.spec)) == (str(name), "Stop, 5 players, lives=2")
    smaller = agents.load(tmp_path, players=3, rules={"max_steps": 9})
    assert (smaller.spec.players, smaller.spec.changed_rules) == (3, {"lives": 2, "max_steps": 9})
    for table in {"players": 6}, {"game": "manaccia"}:
        with pytest.raises(InputError, match=tmp_path.name):
            agents.load(tmp_path, **table)


def test_loading_an_agent_for_another_table_leaves_the_original_as_it_was():
    network = untrained("stop", 5)
    assert (agents.load(network, players=3).spec.players, network.spec.players) == (3, 5)


@pytest.mark.parametrize("target", ["my_swapper:Swapper", "my_swapper:ready", "my_swapper.py:make"])
def test_py_names_a_class_an_instance_or_a_function(own_module, target):
    search_path = list(sys.path)
    agent = agents.load(f"py:{target}", "stop", 2, allow_code=True)
    assert (agent.name, agent.move(stop_view([9]))["move"]) == ("Swapper", "swap")
    assert sys.path == search_path


@pytest.mark.parametrize("name", ["py:my_swapper:Swapper", "sb3:model.zip"])
def test_names_that_run_code_are_refused_unless_allowed(own_module, name):
    with pytest.raises(InputError, match="allow_code"):
        agents.load(name, "stop")
    assert "my_swapper" not in sys.modules


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("exprt", "did you mean 'expert'"),
        ("expert-v7", "did you mean 'expert-v0'"),
        ("", "choose from random, casual, expert"),
        ("runs/absent", "runs/absent"),
        (".", "holds no agent.safetensors"),
        (3, "not 3"),
        (Rule, "not its class"),
        ("py:my_swapper", "write py:module:name"),
        ("py:my_swaper:Swapper", "cannot import my_swaper"),
        ("py:.my_swapper:Swapper", "not the name of a module"),
        ("py:absent.py:Swapper", "no file absent.py"),
        ("py:my_swapper:Swaper", "did you mean 'Swapper'"),
        ("py:my_swapper:Unfinished", "must define probabilities"),
        ("py:my_swapper:number", "not a trevite.agents.Agent"),
        ("py:my_swapper:needs", "without arguments"),
    ],
)
def test_a_bad_name_is_refused_with_its_cause(own_module, name, cause):
    with pytest.raises(InputError, match=cause):
        agents.load(name, "stop", allow_code=True)


def test_a_table_size_without_a_game_is_refused():
    with pytest.raises(InputError, match="game: is required"):
        agents.load("expert", players=3)


@pytest.mark.parametrize(
    "name", sorted({*built_in.names(registry.find("manaccia")).values()} - {"solved-v0"})
)
def test_every_built_in_agent_acts_on_its_own_observation_and_asks_for_any_memory(name):
    agent = agents.load(name, "manaccia", 2)
    env = envs.env("manaccia", 2, observation=agent.observes)
    env.reset(seed=0)
    seen, memory = env.last()[0], np.zeros(agent.seat_memory, np.float32)
    assert seen["action_mask"][agent.act(seen, memory)]
    if agent.seat_memory:
        assert memory.any()
        with pytest.raises(InputError, match="has a memory"):
            agent.probabilities(seen["observation"][None], seen["action_mask"][None])


def test_a_line_up_is_not_split_within_the_json_of_a_chat_agent():
    chat = 'chat:m?stop=["a","],"]&chat_template_kwargs={"x":1,"y":[2,3]}'
    assert split_line_up(f"expert, {chat},casual") == ["expert", chat, "casual"]
    assert split_line_up("runs/a[1,expert") == ["runs/a[1", "expert"]
