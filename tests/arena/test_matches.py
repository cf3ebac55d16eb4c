import numpy as np
import pytest
from players import Rule
from tables import short_games

from trevite import agents, envs
from trevite.arena.matches import play_games
from trevite.envs import InputError
from trevite.envs.spec import Spec


def shares_by_game(spec, seated, games, seating=None, **options):
    seating = seating or (lambda indices: (indices[:, None] + np.arange(spec.players)) % len(seated))
    chunks = play_games(spec, seated, seating, games, 3, **options)
    indices, shares, _ = map(np.concatenate, zip(*chunks, strict=True))
    assert sorted(indices - options.get("first_game", 0)) == list(range(games))
    return shares[indices.argsort()]


@short_games
def test_each_game_is_played_once_and_alike_at_any_number_of_tables(game, players, rules):
    spec = Spec.of(game, players, rules)
    seated = [agents.load(name, game, players, rules) for name in ("random", "casual", "expert")]
    shares = shares_by_game(spec, seated, 20)
    np.testing.assert_allclose(shares.mean(axis=1), spec.fair_share, atol=1e-6)
    np.testing.assert_array_equal(shares_by_game(spec, seated, 20, tables=7), shares)
    np.testing.assert_array_equal(shares_by_game(spec, seated, 5, first_game=15), shares[15:])


def test_each_seat_is_played_by_its_own_agent_and_gets_its_own_result():
    spec, seated = Spec.of("stop", 3), [agents.load(name, "stop", 3) for name in ("expert", "casual")]
    env, winners = envs.env("stop", 3), []
    for game in range(30):
        env.reset(seed=None if game else 3)
        for player in env.agent_iter():
            observation, reward, out, _, _ = env.last()
            seat = env.possible_agents.index(player)
            winners += [seat] * (reward > 0)
            env.step(None if out else seated[(game + seat) % 2].act(observation))
    np.testing.assert_array_equal(shares_by_game(spec, seated, 30, tables=8), np.eye(3)[winners])


def test_an_agent_is_asked_only_where_it_has_a_choice_and_sees_whole_observations():
    spec, seen = Spec.of("manaccia", 3, {"max_steps": 60}), set()

    def slap(observations, masks):
        seen.update((observations.shape[1], choices) for choices in masks.sum(axis=1))
        return masks[:, 1]

    shares_by_game(spec, [Rule(slap), agents.load("expert", "manaccia", 3)], 20)
    assert seen == {(spec.size, 2)}


def test_chances_given_to_illegal_moves_are_ignored():
    class Unmasked(agents.Agent):
        def probabilities(self, observations, masks):
            return np.ones(masks.shape)

    spec, fair = Spec.of("giardino_fiorito"), agents.load("random", "giardino_fiorito")
    np.testing.assert_array_equal(shares_by_game(spec, [Unmasked()], 200), shares_by_game(spec, [fair], 200))


@pytest.mark.parametrize("answer", [np.nan, -1.0, 0.0, None, "swap"])
def test_an_agent_with_unusable_probabilities_is_named(answer):
    class Broken(agents.Agent):
        def probabilities(self, observations, masks):
            return np.full(masks.shape, answer) if isinstance(answer, float) else answer

    with pytest.raises(InputError, match=r"^Broken: "):
        shares_by_game(Spec.of("stop"), [Broken()], 5)


def test_a_seating_that_names_an_absent_agent_is_refused():
    with pytest.raises(InputError, match="seating"):
        shares_by_game(Spec.of("stop"), [agents.load("random", "stop")], 5, lambda games: np.ones((5, 4)))


def test_games_that_share_a_deal_go_as_that_deal_does_with_their_own_line_ups():
    spec = Spec.of("stop", 3)
    seated = [agents.load(name, "stop", 3) for name in ("random", "casual", "expert")]
    line_ups = np.array([[0, 1, 2], [2, 0, 1]])
    together = shares_by_game(
        spec, seated, 40, lambda games: line_ups[games % 2], first_game=10, games_a_deal=2, tables=7
    )
    for index, line_up in enumerate(line_ups):
        apart = shares_by_game(
            spec, seated, 20, lambda games, line_up=line_up: np.tile(line_up, (len(games), 1)), first_game=5
        )
        np.testing.assert_array_equal(together[index::2], apart)
