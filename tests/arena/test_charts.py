import io

import numpy as np
import pytest
from cli import trevite
from exact_tables import LE_HER
from PIL import Image

from trevite import agents
from trevite.arena.charts import chart_png, chart_text, has_chart
from trevite.envs.manaccia.observation import EVIDENCE, FIRST_TICK
from trevite.envs.spec import Spec


def row(text, label):
    """The cells of the first row called `label`."""
    return next(line for line in text.splitlines() if line.startswith(label + " "))[len(label) :].split()


class Plays(agents.Agent):
    def __init__(self, choose):
        self.choose = choose

    def probabilities(self, observations, masks):
        return np.eye(masks.shape[1], dtype=np.float32)[self.choose(observations, masks).astype(int)]


def test_the_chart_of_le_her_shows_its_mixes_and_no_departure():
    text = chart_text(agents.load("solved"), LE_HER)
    assert row(text, "player 1")[5:8] == ["100", "38", "0"]
    assert row(text, "dealer")[6:9] == ["100", "62", "0"]
    assert "differ in 0 of" in text


def test_a_departure_shows_the_agents_figure_and_then_solveds():
    text = chart_text(Plays(lambda observations, _: np.zeros(len(observations))), LE_HER)
    assert row(text, "player 1") == ["0/100"] * 6 + ["0/38"] + ["0"] * 6
    assert row(text, "3") == ["0/100"] * 2 + ["0"] * 11


@pytest.mark.slow
def test_a_stake_on_the_weaker_side_has_a_minus():
    most_on_side_1 = Plays(lambda _, masks: 2 + masks[:, 3:].sum(axis=1))
    text = chart_text(most_on_side_1, Spec.of("giardino_fiorito", 6))
    assert row(text, "3 against 3") == ["3"] + ["-3"] * 8
    assert row(text, "4 against 2") == ["2"] + ["-2"] * 8
    assert "solved" not in text


def test_the_slap_chart_goes_by_evidence_and_time():
    patient = Plays(lambda seen, _: (seen[:, EVIDENCE] > 1.2) & (seen[:, FIRST_TICK] == 0))
    text = chart_text(patient, Spec.of("manaccia", 4))
    assert row(text, "300 ms") == ["0"] * 12
    assert row(text, "600 ms") == ["0"] * 5 + ["100"] * 7


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        Spec.of("stop", 39, {"lives": 9, "ranks": 13}),
        *(Spec.of("giardino_fiorito", 2, {"lives": lives}) for lives in (1, 2, 9)),
        Spec.of("giardino_fiorito", 64),
        Spec.of("manaccia", 2, {"noise": [0, 3], "ticks": 1, "spoken_count": True}),
        Spec.of("manaccia", 40, {"decks": 1, "ticks": 32, "noise": 100}),
    ],
    ids=str,
)
def test_a_chart_names_its_agent_and_table_at_the_limits_of_the_rules(spec):
    assert has_chart(spec)
    assert chart_text(agents.load("expert"), spec).startswith(f"expert-v0: {spec}\n")


@pytest.mark.slow
def test_the_picture_frames_departures_alone():
    def framed(name):
        pixels = np.asarray(Image.open(io.BytesIO(chart_png(agents.load(name), LE_HER))).convert("RGB"))
        return (pixels == (0xD9, 0x5F, 0x02)).all(axis=2).any()

    assert framed("casual")
    assert not framed("solved")


def test_the_command_prints_the_text_and_writes_the_picture(tmp_path):
    outcome = trevite("chart", "expert", "--game", "manaccia", "--png", tmp_path / "chart.png")
    assert outcome.out.strip() == chart_text(agents.load("expert"), Spec.of("manaccia"))
    with Image.open(tmp_path / "chart.png") as picture:
        assert picture.format == "PNG"


@pytest.mark.parametrize(
    ("arguments", "cause"), [("--game salta_cavallo", "no decisions"), ("--game stop --png a.txt", ".png")]
)
def test_a_chart_that_cannot_be_made_is_refused(arguments, cause):
    outcome = trevite("chart", "expert", *arguments.split())
    assert outcome.status == 2
    assert cause in outcome.err
