"""One peer library, timed on request: a number of seconds in, its decisions a second out, a line each.

A decision is one player's action, with its observation. Resets and PettingZoo's `step(None)` are timed
and not counted. `compare.py` runs this in the peers' own venv.
"""

import random
import subprocess
import sys
import tempfile
import time
import warnings
from collections import namedtuple
from functools import partial
from pathlib import Path

import numpy as np

TABLES = 4096
LEDUC = "classic/leduc_holdem-v4"

Timed = namedtuple("Timed", "count seconds")

# Each of these returns `play`, which does some work and returns how much that was, or a `Timed`.


def pettingzoo_leduc():
    """A game of Leduc hold'em with random moves, in PettingZoo's AEC loop."""
    import pettingzoo

    env = pettingzoo.make("aec", LEDUC)
    env.reset(seed=0)

    def play():
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
                continue
            env.step(int(random.choice(observation["action_mask"].nonzero()[0])))
            decisions += 1
        return decisions

    return play


def rlcard_leduc():
    """A game of Leduc hold'em with random moves, in RLCard's own loop."""
    import rlcard

    env = rlcard.make("leduc-holdem", {"seed": 0})

    def play():
        state, _ = env.reset()
        decisions = 0
        while not env.is_over():
            state, _ = env.step(random.choice(list(state["legal_actions"])))
            decisions += 1
        env.get_payoffs()
        return decisions

    return play


def pgx_kuhn(scan):
    """One jitted call for each step, or for `scan` steps, with the observations read into NumPy."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("kuhn_poker")
    step = jax.vmap(auto_reset(env.step, env.init))

    def advance(carry, _=None):
        state, key = carry
        key, for_moves, for_cards = jax.random.split(key, 3)
        actions = jax.random.categorical(for_moves, jax.numpy.where(state.legal_action_mask, 0.0, -np.inf))
        state = step(state, actions, jax.random.split(for_cards, TABLES))
        return (state, key), state.observation  # returned, so that XLA cannot drop it

    run = jax.jit(partial(jax.lax.scan, advance, length=scan) if scan else advance)
    carry = (
        jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.PRNGKey(0), TABLES)),
        jax.random.PRNGKey(1),
    )

    def play():
        nonlocal carry
        carry, observations = run(carry)
        np.asarray(observations)
        return TABLES * (scan or 1)

    return play


def cart_pole():
    import gymnasium

    return stepping(gymnasium.make("CartPole-v1"))


def stepping(env):
    """With random actions that are drawn beforehand. A masked one is replaced, which takes longer."""
    actions = np.random.default_rng(0).integers(env.action_space.n, size=1000).tolist()
    env.reset(seed=0)
    warnings.filterwarnings("ignore", ".*a masked action is replaced")

    def play():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return play


def recurrent_ppo(shared):
    """As `trevite_recurrent`. By default it has an LSTM for the actor and another for the critic."""
    import torch
    from sb3_contrib import RecurrentPPO

    from trevite import envs

    network = {"lstm_hidden_size": 64, "net_arch": [32], "activation_fn": torch.nn.ReLU}
    network |= {"shared_lstm": shared, "enable_critic_lstm": not shared}
    env = envs.sb3_env("manaccia", 256, 2, observation="raw")
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=64, batch_size=4096, n_epochs=1, policy_kwargs=network)
    return cpu_timed(lambda: model.learn(65_536, reset_num_timesteps=False), 65_536)


def maskable_ppo(game):
    """With the layers, tables, rollout and minibatches of the shipped config, against `expert`."""
    import torch
    from sb3_contrib import MaskablePPO

    from trevite import envs
    from trevite.train.config import load_config

    config = load_config(game)
    tables = config.table_count
    ppo = config.ppo
    model = MaskablePPO(
        "MlpPolicy",
        envs.sb3_env(game, tables, config.spec.players),
        n_steps=ppo.rollout // tables,
        batch_size=ppo.batch_size,
        n_epochs=ppo.n_epochs,
        policy_kwargs={"net_arch": list(config.network.hidden), "activation_fn": torch.nn.ReLU},
    )
    return lambda: model.learn(ppo.rollout, reset_num_timesteps=False) and ppo.rollout


def cpu_timed(work, count):
    def play():
        start = time.process_time()
        work()
        return Timed(count, time.process_time() - start)

    return play


# These run on any release of trevite.


def trevite_training(game, threads):
    from ruamel.yaml import YAML

    from trevite.train import train

    changes = {"steps": 1_000_000}
    changes |= {"threads": threads} if threads else {}
    path = Path(__file__).parents[1] / "configs" / f"{game}.yaml"  # the same for any install that is timed
    config = YAML(typ="safe").load(path) | {"evaluation": {"against": [], "points": 0}}
    config["ppo"].pop("both_actions", None)  # so that a decision is played once, as by the stock learner

    def play():
        with tempfile.TemporaryDirectory() as folder:
            run = train(config, folder, overrides=changes, progress=False)
        return Timed(run.steps, run.steps / run.steps_per_second)

    return play


def trevite_recurrent():
    from trevite.train import train

    config = {"game": "manaccia", "players": 2, "observation": "raw", "opponents": "expert", "tables": 256}
    config |= {"network": {"memory": 64, "hidden": [32]}}
    config |= {"ppo": {"rollout": 65_536, "batch_size": 4096, "unroll": 64, "gae_lambda": 0.7}}
    config |= {"steps": 262_144, "threads": 1, "evaluation": {"against": [], "points": 0}}

    def play():
        with tempfile.TemporaryDirectory() as folder:
            run = train(config, folder, progress=False)
        return Timed(run.steps, run.steps / run.steps_per_second)

    return play


def trevite_evaluation(game, threads, agent="pretrained"):
    from trevite import arena

    options = {"games": 5000 if game == "manaccia" else 200_000} | ({"threads": threads} if threads else {})
    return lambda: arena.evaluate(agent, "expert", game=game, **options).games


def trevite_gym(game, opponents):
    from trevite import envs

    return stepping(envs.gym_env(game, opponents=opponents))


def trevite_player():
    """One that does nothing, at four-player Stop against `expert`, whose decisions are not counted."""
    from trevite import agents, arena

    class Keeps(agents.Player):
        decisions = 0

        def choose(self, view, events):
            Keeps.decisions += 1
            return 0

    def play():
        Keeps.decisions = 0
        arena.evaluate(Keeps, "expert", game="stop", games=2000, threads=1)
        return Keeps.decisions

    return play


def trevite_bench(part, *table):
    from trevite.arena import bench
    from trevite.envs.stop import GAME

    trial = getattr(bench, f"{part}_trial")(GAME, *table)
    return lambda: Timed(0.2 * trial(0.2), 0.2)


def trevite_command(arguments):
    command = [Path(sys.executable).with_name("trevite"), *arguments.split()]
    return lambda: bool(subprocess.run(command, capture_output=True, check=True))


PEERS = {
    "pettingzoo": pettingzoo_leduc,
    "rlcard": rlcard_leduc,
    "pgx": partial(pgx_kuhn, scan=0),
    "pgx-scan": partial(pgx_kuhn, scan=32),
    "RecurrentPPO": partial(recurrent_ppo, shared=False),
    "RecurrentPPO, one shared LSTM": partial(recurrent_ppo, shared=True),
    "train a GRU": trevite_recurrent,
    "CartPole": cart_pole,
    "Player": trevite_player,
    "batch 4": partial(trevite_bench, "batch", 4),
    "batch 30": partial(trevite_bench, "batch", 30),
    "two threads": partial(trevite_bench, "batch", 4, 2),
    "aec": partial(trevite_bench, "aec", 4),
    "--help": partial(trevite_command, "--help"),
    "eval 4 games": partial(trevite_command, "eval casual --game stop --against expert --games 4 --json"),
}
for game in "stop", "giardino_fiorito", "manaccia":
    PEERS[f"MaskablePPO {game}"] = partial(maskable_ppo, game)
    PEERS[f"eval {game}, pretrained-v1"] = partial(trevite_evaluation, game, 1, "pretrained-v1")
    for ending, threads in {"": 1, " on two threads": 2, " by default": None}.items():
        PEERS[f"train {game}{ending}"] = partial(trevite_training, game, threads)
        PEERS[f"eval {game}{ending}"] = partial(trevite_evaluation, game, threads)
for game in "stop", "giardino_fiorito", "salta_cavallo", "manaccia":
    for opponents in "expert", "pretrained":
        PEERS[f"gym_env {game} against {opponents}"] = partial(trevite_gym, game, opponents)


def main():
    answers = sys.stdout
    sys.stdout = sys.stderr  # some peers print as they load
    random.seed(0)
    play = PEERS[sys.argv[1]]()
    play()
    for line in sys.stdin:
        count = spent = 0
        while not count or spent < float(line):
            start = time.perf_counter()
            done = play()
            done = done if isinstance(done, Timed) else Timed(done, time.perf_counter() - start)
            count += done.count
            spent += done.seconds
        print(count / spent, file=answers, flush=True)


if __name__ == "__main__":
    main()
