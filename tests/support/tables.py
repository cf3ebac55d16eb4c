"""Random play at one table, and the tables that cover every game and option."""

import random

import pytest

from trevite import envs
from trevite.envs.registry import games

MAX_PLAYERS = {
    game.name: game.most_players for game in games() if game.table.__module__.startswith("trevite.")
}
GAMES = list(MAX_PLAYERS)


def table(game, players, **rules):
    name = "-".join([game, str(players), *(f"{key}={value}" for key, value in rules.items())])
    return pytest.param(game, players, rules, id=name.replace(" ", ""))


# Short games, so that a test can afford to look closely at every step.
SHORT_GAMES = [
    table("stop", 2),
    table("stop", 5, lives=2),
    table("stop", 3, ranks=13, ties="first_loses"),
    table("stop", 12, lives=1),
    table("stop", 4, max_steps=9),
    table("giardino_fiorito", 2),
    table("giardino_fiorito", 9, lives=4),
    table("giardino_fiorito", 40, lives=2, max_steps=45),
    table("salta_cavallo", 2),
    table("salta_cavallo", 5, lives=2),
    table("salta_cavallo", 4, lives=1, max_steps=6),
    table("manaccia", 2, decks=1, ticks=2, max_steps=150),
    table("manaccia", 3, ranks=3, ticks=2, max_steps=100),
    table("manaccia", 10, decks=1, ticks=3, noise=0, max_steps=80),
    table("manaccia", 9, decks=1, ticks=2, stay_in=True, false_slap_penalty=False, max_steps=100),
    table("manaccia", 3, decks=1, ticks=2, noise=[0, 1, 2.5], spoken_count=True, max_steps=100),
]
LISTED = {each.values[0] for each in SHORT_GAMES}
SHORT_GAMES += [table(game, 3, max_steps=60) for game in GAMES if game not in LISTED]
short_games = pytest.mark.parametrize(("game", "players", "rules"), SHORT_GAMES)
every_game = pytest.mark.parametrize("game", GAMES)


def name(seat):
    return f"player_{seat}"


def seat_of(agent):
    return int(agent.removeprefix("player_"))


def started(game, players, rules=None, seed=0, face=envs.env, **setup):
    """Players leave as they go out, so that a test of the rules can see them go."""
    env = face(game, players, keep_players=False, **(rules or {}))
    env.reset(seed=seed, options=setup)
    return env


def play(env, *actions):
    """Give an AEC environment these actions, and `None` for each player who goes out before the last."""
    for action in actions:
        while env.terminations[env.agent_selection]:
            env.step(None)
        env.step(action)
    return env


def random_action(env, rng):
    """For the selected agent of an AEC environment: a legal action, more often the first, or `None`."""
    legal = env.observe(env.agent_selection)["action_mask"].nonzero()[0].tolist()
    if not legal:
        return None
    return legal[0] if rng.random() < 0.4 else rng.choice(legal)


def random_turns(env, seed=0):
    """Play an AEC environment to its end, pausing before each action with the action that is to come."""
    rng = random.Random(seed)
    while env.agents:
        action = random_action(env, rng)
        yield action
        env.step(action)


def everything_told(env, agent):
    """All that an AEC environment tells one agent, as values that compare with ==."""
    observation = env.observe(agent)
    return {
        "observation": observation["observation"].tolist(),
        "mask": observation["action_mask"].tolist(),
        "info": env.infos.get(agent),
        "view": env.view(agent),
        "events": env.events(agent),
    }


def of_type(events, kind):
    """The events of one kind, each as a tuple of its fields."""
    return [tuple(event.values())[1:] for event in events if event["type"] == kind]
