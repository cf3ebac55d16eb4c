import csv
from html.parser import HTMLParser

import numpy as np
import pytest
from cli import trevite
from dask_cluster import threaded_cluster
from scipy.special import expit, logit

from trevite import agents
from trevite.agents.answers import Answers
from trevite.arena import evaluate
from trevite.arena.stats.ratings import ELO, IntervalEstimate, ratings, win_rate
from trevite.arena.tournament import jobs, run_tournament
from trevite.arena.tournament.report import report_folder, write_report
from trevite.arena.tournament.standings import Entrant, Standings
from trevite.common.errors import InputError
from trevite.envs.spec import Spec

NAMES = ['<script>alert("x")</script>', '=HYPERLINK("x") $\\nope$', '" onerror="x', "{{ 7 * 7 }}"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tournament")
    names = [part for name in NAMES for part in ("--name", name)]
    table = ["--game", "stop", "--players", 3, "--games", 6000, "--out", folder, "--json"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jobs, "JOB_DEALS", 1500)
        return trevite("tournament", "random", "casual", "expert", "expert", *names, *table).json, folder


def quick(agents, game, players, monkeypatch, **options):
    monkeypatch.setattr("trevite.arena.charts.has_chart", lambda spec: False)
    return run_tournament(agents, game=game, players=players, exploit=False, **options)


@pytest.mark.slow
def test_random_is_rated_last_and_is_the_most_exploitable(played):
    *others, last = played[0]["agents"]
    assert last["name"] == NAMES[0]
    assert all(last["rating"]["ci95"][1] < each["rating"]["ci95"][0] for each in others)
    assert all(last["mixed"]["ci95"][1] < each["mixed"]["ci95"][0] for each in others)
    assert all(last["gain"] > each["gain"] >= 0 for each in others)


def test_shared_deals_give_an_agent_exactly_the_fair_share_against_its_twin(played):
    by_name = {each["name"]: each for each in played[0]["agents"]}
    assert by_name[NAMES[2]]["against"][NAMES[3]]["value"] == pytest.approx(1 / 3, abs=1e-12)


def test_the_cross_table_agrees_with_eval(played):
    cell = played[0]["agents"][-1]["against"][NAMES[2]]
    assert cell["ci95"][0] < evaluate("random", "expert", game="stop", players=3).win_rate < cell["ci95"][1]


def test_the_report_is_self_contained_and_names_stay_text(played):
    page = Page((played[1] / "report.html").read_text("utf-8"))
    sources = [value for name, value in page.attributes if name in ("src", "href")]
    assert len(sources) == len(NAMES)
    assert all(source.startswith("data:image/png;base64,iVBOR") for source in sources)
    assert not {"script", "link"} & page.tags
    assert not [name for name, _ in page.attributes if name.startswith("on")]
    assert {*NAMES, "Ratings", "Cross-table", "Seat advantage", "Exploitability, points"} <= set(page.texts)


def test_the_csv_holds_the_same_figures_and_no_formula(played):
    rows = list(csv.DictReader((played[1] / "results.csv").read_text("utf-8").splitlines()))
    assert {row["agent"] for row in rows} == {NAMES[0], "'" + NAMES[1], *NAMES[2:]}
    assert not any(row["against"].startswith("=") for row in rows)
    rated = [float(row["value"]) for row in rows if row["measure"] == "rating"]
    assert rated == [each["rating"]["value"] for each in played[0]["agents"]]


def test_a_report_is_never_overwritten(played):
    with pytest.raises(InputError, match="never overwritten"):
        run_tournament(["random", "casual"], game="stop", out=played[1])


def test_salta_cavallo_shows_no_edge_and_its_exact_seat_advantage(monkeypatch):
    standings = quick(["random", "expert", "expert"], "salta_cavallo", 2, monkeypatch, games=30_000)
    assert [each.name for each in standings.entrants] == ["random-v0", "expert-v0", "expert-v0 (2)"]
    for each in standings.entrants:
        assert each.rating.value == pytest.approx(0, abs=1e-6)
        assert each.by_position[0].low < 0.4748691275 < each.by_position[0].high < 0.5


def test_in_manaccia_the_agent_that_loses_less_is_rated_higher(monkeypatch, tmp_path):
    standings = quick(
        ["random", "expert"], "manaccia", 3, monkeypatch, games=60, rules={"decks": 1}, out=tmp_path
    )
    expert, random = standings.entrants
    assert expert.name == "expert-v0"
    assert expert.rating.low > 0 > random.rating.high
    assert "a win is not being the loser" in (tmp_path / "report.html").read_text("utf-8")


def test_mixed_tables_give_each_agent_each_seat_equally_often():
    job = jobs.Job(jobs.Matchup("mixed", (0, 1, 2)), ("random",) * 3, Spec.of("stop", 6), 0, range(200))
    tally = jobs.play_job(job)
    assert (tally.seats == 2 * 6 * 200 // jobs.GROUPS).all()


def test_rotations_are_played_side_by_side_with_the_results_that_they_have_one_by_one(monkeypatch):
    calls = []
    play_games = jobs.play_games
    monkeypatch.setattr(jobs, "play_games", lambda *args, **kw: calls.append(1) or play_games(*args, **kw))
    names = ("random", "casual", "expert")
    job = jobs.Job(jobs.Matchup("mixed", (0, 1, 2)), names, Spec.of("stop", 6), 0, range(30, 60))
    side_by_side = jobs.play_job(job)
    assert len(calls) == 1
    one_by_one = jobs.play_job(job, Answers())
    assert len(calls) == 1 + 6
    np.testing.assert_array_equal(side_by_side.wins, one_by_one.wins)


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        (["expert"], {}, "2 to 64"),
        (["expert", "casul"], {}, "did you mean 'casual'"),
        (["expert", "py:os:getcwd"], {}, "run code"),
        (["expert", "casual"], {"names": ["one"]}, "one for each"),
        (["expert", "casual"], {"players": 30, "exploit": True}, "no exact best response"),
    ],
)
def test_a_bad_tournament_is_refused(agents, options, message):
    with pytest.raises(InputError, match=message):
        run_tournament(agents, game="stop", **options)


@pytest.mark.slow
def test_intervals_cover_the_truth_about_95_times_in_100_when_games_share_deals():
    rng, truth, rates, rated = np.random.default_rng(0), np.array([0.4, 0.0, -0.4]), [], []
    chances = expit(truth[:, None] - truth + logit(0.25))
    games = np.repeat(1 - np.eye(3)[..., None], 20, axis=2) * 400
    for _ in range(200):
        # The extreme case: a deal's luck is the same in all its four games, and in every pairing.
        wins = 4.0 * (rng.random((20, 100)) < chances[..., None, None]).sum(axis=3) * (games > 0)
        rate, rating = win_rate(wins[0, 1], games[0, 1], 2000), ratings(wins, games, 0.25, 2000)[0]
        rates.append(rate.low < chances[0, 1] < rate.high)
        rated.append(rating.low < ELO * truth[0] < rating.high)
    assert 0.91 < np.mean(rates) < 0.99
    assert 0.91 < np.mean(rated) < 0.995


def test_an_agent_that_never_won_still_gets_an_interval():
    assert win_rate(np.zeros(100), np.full(100, 10.0), 1000) == (0, 0, pytest.approx(0.0037, abs=1e-4))


def test_a_tournament_keeps_out_of_the_folder_of_one_under_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trevite.arena.charts.has_chart", lambda spec: False)
    command = "tournament", "random", "casual", "--game", "stop", "--games", 40, "--no-exploit", "--json"
    with report_folder(None) as busy:
        assert trevite(*command).json["csv"] == "runs/tournament-2/results.csv"
        assert "another process" in trevite(*command, "--out", busy).err


@pytest.mark.parametrize(
    ("rated", "sentence"),
    [
        ([9, 0, -9], "A leads, and that is certain"),
        ([3, 0, -9], "A leads, but that is not certain: its 95% interval overlaps with B."),
        ([1, 0, -1], "A leads, but that is not certain: its 95% interval overlaps with 2 other agents."),
        ([3, 3, -6], "A and B share the lead."),
    ],
)
def test_the_report_opens_with_who_leads_and_whether_that_is_certain(tmp_path, rated, sentence):
    entrants = [
        Entrant(
            name,
            IntervalEstimate(value, value - 2, value + 2),
            {},
            None,
            [IntervalEstimate(0.5, 0.4, 0.6)],
            None,
            None,
        )
        for name, value in zip("ABC", rated, strict=True)
    ]
    write_report(Standings(Spec.of("stop", 2), 0, 10, 20, 0, entrants), tmp_path)
    assert (
        Page((tmp_path / "report.html").read_text("utf-8").partition("</h1>")[2])
        .texts[1]
        .startswith(sentence)
    )


def test_ratings_are_those_that_explain_the_wins_exactly():
    truth = np.array([3.0, 0.5, 0.499, -3.999])
    games = np.repeat(1 - np.eye(4)[..., None], 10, axis=2) * 1e8
    wins = games * expit(truth[:, None] - truth + logit(0.1))[..., None]
    assert [each.value for each in ratings(wins, games, 0.1, 10**8)] == pytest.approx(ELO * truth, abs=0.01)


@pytest.mark.slow
def test_players_mixtures_and_agents_that_remember_play_alike_here_and_on_workers(tmp_path):
    class SwapsLow(agents.Player):
        def choose(self, view, events):
            return int(view["held"][-1] <= 4)

    class Alternates(agents.Agent):
        observes, seat_memory = "raw", 1

        def probabilities(self, observations, masks, memory):
            memory[:] = 1 - memory
            return np.hstack([1 - memory, memory])

    entrants = [SwapsLow, agents.Mixture({"random": 1, SwapsLow: 1}), Alternates(), "casual"]
    here = run_tournament(entrants, game="stop", players=2, games=200, out=tmp_path)
    with threaded_cluster(1) as cluster:
        there = run_tournament(
            entrants, game="stop", players=2, games=200, scheduler=cluster.scheduler_address
        )
    assert here.to_json() == there.to_json()
    assert [each.name for each in here.entrants if each.gain is not None or each.chart] == ["casual-v0"]
    assert here.entrants[-1].name == "Alternates"
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert [value for name, value in page.attributes if name == "alt"] == ["Strategy chart of casual-v0"]
    assert "Exploitability, points" in page.texts


@pytest.mark.slow
def test_a_language_models_replies_are_counted_kept_and_resumed(tmp_path, monkeypatch):
    def tournament(fails_after=None, **options):
        prompts = []

        def ask(prompt):
            if len(prompts) == fails_after:
                raise ConnectionError
            prompts.append(prompt)
            return "[swap]" if "Asso" in prompt.rpartition("You hold")[2] else "No idea."

        entrants = [agents.TextAgent(ask, 1, "model"), "casual"]
        return quick(entrants, "stop", 3, monkeypatch, games=30, rules={"lives": 1}, **options), prompts

    expected, prompts = tournament()
    with pytest.raises(InputError, match="add --resume"):
        tournament(fails_after=50, out=tmp_path)
    with pytest.raises(InputError, match="holds a model's replies"):
        tournament(out=tmp_path)
    with threaded_cluster(1) as cluster:
        resumed, later_prompts = tournament(out=tmp_path, resume=True, scheduler=cluster.scheduler_address)
    assert resumed == expected
    assert later_prompts == prompts[50:]

    rate = np.mean(["Asso" not in prompt.rpartition("You hold")[2] for prompt in prompts])
    rates = {entrant["name"]: entrant["invalid_rate"] for entrant in resumed.to_json()["agents"]}
    assert rates == {"model": pytest.approx(rate), "casual-v0": None}
    sentence = f"model: {rate:.1%} of its replies had no legal move, and got a random one."
    assert sentence in str(resumed)
    assert sentence in Page((tmp_path / "report.html").read_text("utf-8")).texts
    assert '"model","invalid_rate"' in (tmp_path / "results.csv").read_text("utf-8")
