"""What holds in every game, at every table size, whatever is played."""

import numpy as np
import pytest
from tables import MAX_PLAYERS, SHORT_GAMES, every_game, name, random_turns, short_games, started, table

from trevite import envs
from trevite.envs.registry import find
from trevite.envs.spec import Spec

QUICK = {"lives": 1, "ticks": 1, "decks": 2}  # for the test of every size, where a game has these options


def random_moves(batch, rng):
    return (rng.random(batch.masks.shape, np.float32) * batch.masks).argmax(axis=2)


def play_out(batch, policy=random_moves):
    """Each table's payoffs, how often each seat was terminated, and which games were cut short."""
    rng = np.random.default_rng(0)
    batch.reset()
    payoffs, terminations, truncated = 0, 0, False
    while not batch.finished:
        batch.step(policy(batch, rng))
        payoffs, terminations = payoffs + batch.rewards, terminations + batch.terminated
        truncated |= batch.truncated
    return payoffs, terminations, truncated


def assert_one_stands_alone(game, payoffs):
    players, prize = payoffs.shape[1], 1 if find(game).last_wins else -1
    expected = [-1 / (players - 1)] * (players - 1) + [1]
    assert abs(np.sort(prize * payoffs) - expected).max() < 1e-6


def slap_matches(batch, rng):
    """For tables with perfect sight."""
    glimpse = next(f for f in Spec.of("manaccia").game.layout.head_features if f.name == "glimpse")
    return (batch.observations[:, :, glimpse.offset] > 0) & (batch.masks[:, :, 1] > 0)


@pytest.mark.slow
@every_game
def test_every_player_count_plays_to_the_end(game):
    rules = {name: QUICK[name] for name in QUICK.keys() & find(game).rules.model_fields}
    for players in range(2, MAX_PLAYERS[game] + 1):
        batch = envs.Batch(game, 1, players, seed=players, games=1, **rules)
        payoffs, terminations, truncated = play_out(batch)
        assert_one_stands_alone(game, payoffs)
        assert (terminations == 1).all()
        assert not truncated.any()


@every_game
@pytest.mark.parametrize("make", [envs.env, envs.parallel_env, envs.Batch])
def test_any_other_player_count_is_refused_at_once(game, make):
    for players in -1, 0, 1, MAX_PLAYERS[game] + 1, 10**30, 2.5, "4", True, None:
        with pytest.raises(envs.InputError, match=f"takes 2 to {MAX_PLAYERS[game]} players"):
            make(game, players=players)


@pytest.mark.parametrize("habit", ["always", "never"])
@pytest.mark.parametrize("stay_in", [False, True])
@pytest.mark.parametrize("false_slap_penalty", [False, True])
@pytest.mark.parametrize("spoken_count", [False, True])
def test_manaccia_ends_when_one_player_always_slaps_or_never_does(
    spoken_count, false_slap_penalty, stay_in, habit
):
    def policy(batch, rng):
        actions = slap_matches(batch, rng).astype(int)
        actions[:, 0] = batch.masks[:, 0, 1] * (habit == "always")
        speakers = batch.masks[:, :, 0] < (batch.seats >= 0)
        return np.where(speakers, random_moves(batch, rng), actions)

    rules = {"stay_in": stay_in, "false_slap_penalty": false_slap_penalty, "spoken_count": spoken_count}
    batch = envs.Batch("manaccia", 4, 3, games=4, decks=1, ticks=1, noise=0, max_steps=50_000, **rules)
    payoffs, _, truncated = play_out(batch, policy)
    assert not truncated.any()
    assert_one_stands_alone("manaccia", payoffs)


@pytest.mark.parametrize("action", [0, 1])
@pytest.mark.parametrize("game", ["stop", "manaccia"])
def test_a_game_ends_when_everyone_always_does_the_same(game, action):
    rules = {"manaccia": {"decks": 1, "ticks": 1}}.get(game, {})
    batch = envs.Batch(game, 8, 4, games=8, max_steps=50_000, **rules)
    _, _, truncated = play_out(batch, lambda batch, _: np.full(batch.seats.shape, action))
    assert not truncated.any()


@short_games
def test_rewards_sum_to_zero_and_nobody_is_terminated_twice(game, players, rules):
    payoffs, terminations, truncated = play_out(envs.Batch(game, 200, players, games=200, **rules))
    assert abs(payoffs.sum(axis=1)).max() < 1e-5
    assert terminations.max() <= 1
    assert ((terminations.sum(axis=1) < players) == truncated).all()


@pytest.mark.parametrize(
    ("game", "players", "rules"),
    [
        table("stop", 5, lives=1, max_steps=9),
        table("giardino_fiorito", 5, max_steps=4),
        table("manaccia", 10, decks=1, ticks=1, max_steps=40),
    ],
)
def test_at_truncation_those_still_in_share_equally_what_the_others_left(game, players, rules):
    payoffs, terminations, truncated = play_out(envs.Batch(game, 100, players, games=100, **rules))
    forfeit = (1 if game == "manaccia" else -1) / (players - 1)
    gone = terminations[truncated].sum(axis=1, keepdims=True)
    expected = np.where(terminations[truncated], forfeit, -forfeit * gone / (players - gone))
    assert gone.max() > 1
    assert abs(payoffs[truncated] - expected).max() < 1e-6


def test_a_game_that_ends_on_its_last_allowed_step_is_not_truncated():
    env = started("salta_cavallo", 2, {"max_steps": 1, "lives": 1}, deck=["1D"])
    env.step(0)
    assert (all(env.terminations.values()), any(env.truncations.values())) == (True, False)


@every_game
def test_the_first_dealer_is_random(game):
    batch = envs.Batch(game, 1000, 5)
    batch.reset()
    key = "turner" if game == "manaccia" else "dealer"
    dealers = np.bincount(batch._core.records[key], minlength=5)
    assert abs(dealers - 200).max() < 4 * (1000 * 0.2 * 0.8) ** 0.5


def test_every_card_is_as_likely_in_every_place_of_a_shuffle():
    batch = envs.Batch("stop", 20_000, 39)
    batch.reset()
    counts = np.array(
        [np.bincount(cards, minlength=44)[4:] for cards in batch._core.records["deck"][:, :40].T]
    )
    # The rows and columns have fixed sums, which leaves 39 * 39 degrees of freedom, scaled by 40 / 39.
    chi_square = ((counts - 500) ** 2 / 500).sum() * 39 / 40
    assert abs(chi_square - 39**2) < 4 * (2 * 39**2) ** 0.5


@pytest.mark.parametrize(("game", "players", "rules"), SHORT_GAMES[1::5])
def test_more_slots_add_only_zeros_to_an_observation(game, players, rules):
    narrow, wide = started(game, players, rules), started(game, players, rules | {"slots": 64})
    for action in random_turns(narrow):
        short, long = (env.observe(name(1))["observation"] for env in (narrow, wide))
        assert long.tolist() == short.tolist() + [0] * (len(long) - len(short))
        wide.step(action)
    assert len(long) > len(short)


@every_game
def test_french_faces_change_nothing_in_play(game):
    italian, french = (started(game, 3, {"faces": faces, "max_steps": 30}) for faces in ("italian", "french"))
    for action in random_turns(italian):
        french.step(action)
    assert (italian.events("player_0"), italian.state().tolist()) == (
        french.events("player_0"),
        french.state().tolist(),
    )
