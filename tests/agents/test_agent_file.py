import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from trevite import agents, envs
from trevite.agents.kinds.network import Network
from trevite.agents.stored.agent_file import read_agent
from trevite.agents.stored.writing import write_agent
from trevite.envs.spec import Spec

FIXTURES = Path(__file__).parents[1] / "fixtures"
SPEC = Spec.of("stop", 4)


def network(fill=None):
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in ((SPEC.size, 4), (4, 2))]
    if fill is not None:
        layers[0][0][0, 0] = fill
    return Network(SPEC, layers, "tanh")


def positions(players, **options):
    batch = envs.Batch("stop", 64, players, **options)
    batch.reset()
    return batch.observations[:, 0], batch.masks[:, 0]


@pytest.fixture
def path(tmp_path):
    write_agent(network(), tmp_path / "a.safetensors")
    return tmp_path / "a.safetensors"


def test_a_saved_agent_plays_as_it_did(path):
    assert (read_agent(path).probabilities(*positions(4)) == network().probabilities(*positions(4))).all()


def test_a_network_plays_a_smaller_table_whatever_its_slots():
    plain, wide = (network().probabilities(*positions(3, slots=slots)) for slots in (3, 9))
    assert plain == pytest.approx(wide, abs=1e-6)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"players": 5}, "up to 4 players, not 5"),
        ({"rules": {"lives": 1}}, "lives=3, not lives=1"),
        ({"game": "manaccia"}, "not manaccia"),
    ],
)
def test_an_agent_says_when_it_does_not_fit(path, table, words):
    with pytest.raises(envs.InputError, match=words):
        agents.load(path, **table)


def test_truncated_foreign_nan_and_newer_files_are_named_as_such(path):
    whole = path.read_bytes()
    write_agent(network(np.nan), path)
    cases = {
        "NaN": path.read_bytes(),
        "truncated": whole[:-9],
        "no trevite agent": safetensors.numpy.save({"w": np.zeros(2)}),
        "format 7": whole.replace(b'format\\": 1', b'format\\": 7'),
    }
    for words, content in cases.items():
        path.write_bytes(content)
        with pytest.raises(envs.InputError, match=words):
            read_agent(path)


def test_a_corrupted_file_is_refused_or_keeps_its_weights(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(400):
        content = bytearray(whole)
        content[rng.integers(len(whole))] = rng.choice(list(b'0179-"[{e\xff'))
        path.write_bytes(content)
        try:
            assert (read_agent(path).layers[0][0] == network().layers[0][0]).all()
        except envs.InputError:
            refused += 1
    assert refused > 100


def test_an_agent_file_of_format_1_gives_its_recorded_answer():
    recorded = json.loads((FIXTURES / "agent-1.json").read_text())
    answer = agents.load(FIXTURES / "run-1/agent.safetensors").move(recorded["view"])
    assert answer["probabilities"] == pytest.approx(recorded["probabilities"], abs=1e-6)


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "manaccia"])
def test_pretrained_v0_covers_every_table_up_to_30(game):
    for players in range(2, 31):
        assert agents.load("pretrained-v0", game, players).name == "pretrained-v0"
    with pytest.raises(envs.InputError, match="up to 30 players"):
        agents.load("pretrained-v0", game, 31)


LIVES = [{"lives": lives} for lives in range(1, 10)]
SWITCHES = "stay_in", "false_slap_penalty", "spoken_count"
MANACCIA = [dict(zip(SWITCHES, each, strict=True)) for each in itertools.product([False, True], repeat=3)]


@pytest.mark.parametrize(
    ("game", "most", "covered", "other"),
    [
        ("stop", 39, LIVES, {"ranks": 13}),
        ("giardino_fiorito", 64, LIVES, None),
        ("manaccia", 64, MANACCIA, {"ticks": 3}),
    ],
)
def test_pretrained_plays_every_size_and_its_variants_and_else_names_the_expert(game, most, covered, other):
    for players, rules in itertools.product([2, 3, 4, 5, 10, 11, 30, 31, most], covered):
        assert (
            agents.load("pretrained", game, players, rules).name == f"pretrained-v{1 + (game == 'manaccia')}"
        )
    if other:
        with pytest.raises(envs.InputError, match=f"not {next(iter(other))}=.*: use expert"):
            agents.load("pretrained", game, 4, other)


def test_a_network_refuses_to_act_at_a_larger_table():
    env = envs.env("stop", players=10)
    env.reset(seed=0)
    with pytest.raises(envs.InputError, match="up to 4 players, not 10"):
        network().act(env.observe(env.agent_selection))


def test_a_built_in_agent_is_saved_as_its_name_and_table(tmp_path):
    agent = agents.load("casual", "giardino_fiorito", 3, {"lives": 2})
    agent.save(tmp_path / "casual.safetensors")
    again = agents.load(tmp_path / "casual.safetensors")
    assert (type(again), again.spec) == (type(agent), agent.spec)


def test_pretrained_blames_only_the_rule_that_was_changed():
    with pytest.raises(envs.InputError, match="trained with ranks=10, not ranks=5: use expert"):
        agents.load("pretrained", "manaccia", 4, {"ranks": 5})
