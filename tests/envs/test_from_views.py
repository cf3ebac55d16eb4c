"""A batch made from views, and a batch copied in mid-game."""

import copy

import numpy as np
import pytest
from scipy import stats

from trevite import envs
from trevite.envs.engine.cards import draw
from trevite.envs.engine.table import first_table
from trevite.envs.replay_format1 import redrawn

RULES = {
    "stop": {"lives": 2},
    "giardino_fiorito": {"lives": 2},
    "salta_cavallo": {"lives": 1},
    "manaccia": {"decks": 1, "ticks": 3, "spoken_count": True, "max_steps": 100},
}
STOP = {"game": "stop", "seat": 3, "dealer": 6, "lives": [1, 0, 2, 3, 1, 1, 2], "turn": 6, "held": [4, 2, 9]}
STOP |= {"calls": ["swap", None, "swap", "swap", "swap", "stop", None]}
CROWD = {"game": "stop", "seat": 36, "dealer": 37, "lives": [1] * 38, "held": [3], "calls": [None] * 38}
CROWD["calls"][:36] = ["swap", "stop", *["swap"] * 33, "keep"]
GIARDINO = {"game": "giardino_fiorito", "seat": 0, "dealer": 1, "lives": [2, 4], "flower": "rose"}
GIARDINO |= {"turned": [f"{rank}{suit}" for rank in range(1, 9) for suit in "DCSB"]}
SALTA = {"game": "salta_cavallo", "seat": 0, "dealer": 1, "lives": [2, 4], "turned": GIARDINO["turned"]}
MANACCIA = {"game": "manaccia", "seat": 1, "stacks": [5, 20, 11], "pile": 3, "count": 3, "turner": 0}
MANACCIA |= {"glimpses": [0.9, 0.3], "rules": {"decks": 1, "noise": [0.5, 1, 2]}}


def random_moves(batch, rng):
    return (batch.masks * (1 + rng.random(batch.masks.shape))).argmax(axis=2)


def play_out(batch, seed=0):
    """Each table's payoffs, and how many games it ended."""
    rng, payoffs, ended = np.random.default_rng(seed), 0, 0
    while not batch.finished:
        batch.step(random_moves(batch, rng))
        payoffs, ended = payoffs + batch.rewards, ended + batch.done
    return payoffs, ended


def views_in_play(game, players):
    """Of every seat, whether to move, waiting or out."""
    batch, rng = envs.Batch(game, 40, players, **RULES[game]), np.random.default_rng(0)
    batch.reset()
    for step in range(60):
        batch.step(random_moves(batch, rng))
        yield from (batch.view(table, (table + step) % players) for table in range(step % 8, 40, 8))


@pytest.mark.slow
@pytest.mark.parametrize("game", RULES)
@pytest.mark.parametrize("players", [3, 9])
def test_every_copy_shows_its_view_and_plays_one_game_to_the_end(game, players):
    views = list(views_in_play(game, players))
    batch = envs.Batch.from_views(views, copies=2)
    assert [batch.view(table, views[table // 2]["seat"]) for table in range(batch.tables)] == [
        view for view in views for _ in range(2)
    ]
    if game == "stop":
        assert (np.sort(batch._core.records["deck"][:, :40]) == np.arange(4, 44)).all()
    payoffs, ended = play_out(batch)
    assert (ended == 1).all()
    assert np.abs(payoffs.sum(axis=1)).max() < 1e-5


@pytest.mark.parametrize("observation", ["summary", "raw"])
def test_the_mover_observes_and_the_players_are_paid_as_in_from_view(observation):
    view, arguments = STOP | {"seat": 6, "held": [7]}, {"slots": 9, "observation": observation}
    batch, env = envs.Batch.from_views([view], 50, **arguments), envs.from_view(view, **arguments)
    assert (batch.observations == env.last()[0]["observation"]).all()
    assert (batch.seats == 6).all()
    for payoffs in play_out(batch)[0]:
        assert payoffs[1] == 0  # already out, and so not among the six who share
        assert sorted(payoffs) == pytest.approx([-1 / 5] * 5 + [0, 1])


def hidden_in(records):
    """For each table, the hidden things by name: cards, the next card drawn, and others' glimpses."""
    with np.errstate(over="ignore"):
        drawn = [draw(first_table(records[place : place + 1].copy())) for place in range(len(records))]
    hidden = {"next": np.array(drawn)} | {
        f"deck {n}": records["deck"][:, n] for n in range(records["drawn"][0])
    }
    if "card" in records.dtype.names:
        ranks = records["card"][:, : records["players"][0]] // 4
        hidden |= {f"rank {seat}": each for seat, each in enumerate(ranks.T)}
        hidden |= {"stock": records["stock"] // 4, "kings": (ranks == 10).sum(axis=1)}
    if "glimpses" in records.dtype.names:
        match = records["deck"][:, 2] // 4 == 3
        for seat in 0, 2:
            hidden[f"evidence {seat}"] = np.rint(records["evidence"][:, seat]) + 100 * match
            hidden[f"glimpse {seat}"] = np.rint(records["glimpses"][:, 1, seat]) + 100 * match
        hidden |= {
            f"{name} {seat}": records[name][:, seat] for name in ("top", "bottom") for seat in range(3)
        }
    return hidden


def alike(first, second):
    """The p-value of a chi-squared test, with the rare values pooled."""
    _, values, counts = np.unique(np.r_[first, second], return_inverse=True, return_counts=True)
    values = np.where(counts[values] < 20, -1, values)
    table = stats.contingency.crosstab(np.arange(len(values)) < len(first), values).count
    return stats.chi2_contingency(table).pvalue


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "draws"),
    [(STOP, 1000), (CROWD, 150), (GIARDINO, 1000), (SALTA, 500), (MANACCIA, 1000)],
    ids=["stop", "stop with few cards to spare", "giardino_fiorito", "salta_cavallo", "manaccia"],
)
def test_hidden_cards_follow_the_distribution_of_a_plain_python_draw(view, draws):
    ones = np.concatenate([redrawn(view, seed).records for seed in range(draws)])
    singly, batched = hidden_in(ones), hidden_in(envs.Batch.from_views([view], 2000)._core.records)
    assert singly.keys() == batched.keys()
    assert len(set(batched["next"])) > 1
    assert {name: p for name in singly if (p := alike(singly[name], batched[name])) < 1e-4} == {}


@pytest.mark.parametrize(
    ("penalty", "stacks", "match"), [(True, [5, 20, 11], True), (False, [16, 20], False)]
)
def test_a_slap_that_left_the_window_open_settles_whether_the_card_matches(penalty, stacks, match):
    view = MANACCIA | {
        "slapped": True,
        "stacks": stacks,
        "rules": {"decks": 1, "false_slap_penalty": penalty},
    }
    assert ((envs.Batch.from_views([view], 100)._core.records["deck"][:, 2] // 4 == 3) == match).all()


def test_a_copy_depends_on_the_seed_and_its_number_alone():
    def cards(copies, seed, threads=1):
        return envs.Batch.from_views([STOP], copies, seed, threads)._core.records["card"][:10].tolist()

    assert cards(10, 1) == cards(300, 1, threads=2) != cards(10, 2)


def test_from_view_deals_the_cards_of_a_batchs_first_table():
    table, first = envs.from_view(STOP, 5)._live.table, envs.Batch.from_views([STOP], 3, 5)._core.records[0]
    assert (table.deck.tolist(), table.rng) == (first["deck"].tolist(), first["rng"])


def test_a_view_of_a_finished_game_gives_tables_with_no_game():
    env = envs.env("stop", 2, lives=1)
    env.reset(seed=0, options={"deck": ["1D", "2D"]})
    first = env.view("player_0")
    env.step(0), env.step(0)
    batch = envs.Batch.from_views([env.view("player_0"), first], 2)
    assert batch.game_index.tolist() == [-1, -1, 2, 3]
    assert play_out(batch)[1].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("views", "copies", "message"),
    [
        (STOP, 1, r"views: must be a list of views, such as \[view\]"),
        ([], 1, "views: needs at least one view"),
        ([STOP, STOP | {"held": [4]}], 1, r"views.1.?\.held: after these calls"),
        ([STOP, 3], 1, "views.1.?: a view must be a JSON object"),
        ([STOP, CROWD], 1, "is of Stop, 38 players, and the first of Stop, 7 players"),
        ([STOP], 0, "copies: must be a whole number"),
        ([MANACCIA], 4_000_000, "the limit is 4,096 MB"),
    ],
)
def test_views_that_cannot_fill_a_batch_are_refused_by_name(views, copies, message):
    with pytest.raises(envs.InputError, match=message):
        envs.Batch.from_views(views, copies)


@pytest.mark.parametrize("duplicate", [envs.Batch.copy, copy.copy, copy.deepcopy])
def test_a_batch_copied_in_mid_game_goes_on_identically_and_independently(duplicate):
    batch = envs.Batch("stop", 8, games=20)
    batch.reset()
    batch.step(batch.seats % 2)
    twin, before = duplicate(batch), batch.observations.copy()
    payoffs = play_out(batch)[0]
    assert (twin.observations == before).all()
    assert (play_out(twin)[0] == payoffs).all()
