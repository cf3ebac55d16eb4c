"""One peer library, timed on request: a number of seconds in, its decisions a second out, a line each.

A decision is one player's action, with its observation. Resets and PettingZoo's `step(None)` are timed
and not counted. `compare.py` runs this in the peers' own venv.
"""

import random
import sys
import time
from functools import partial

import numpy as np

TABLES = 4096
LEDUC = "classic/leduc_holdem-v4"

# Each of these returns `play`, which does some work and returns how many decisions that was.


def pettingzoo_leduc():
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


def maskable_ppo_leduc():
    """Stock MaskablePPO in self-play: every seat's decision is one step, and updates are timed too."""
    import gymnasium
    import pettingzoo
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    class EverySeat(gymnasium.Env):
        def __init__(self):
            self.table = pettingzoo.make("aec", LEDUC)
            self.observation_space = self.table.observation_space("player_0")["observation"]
            self.action_space = self.table.action_space("player_0")

        def reset(self, *, seed=None, options=None):
            self.table.reset(seed=seed)
            self.seen = self.table.last()[0]
            return self.seen["observation"], {}

        def step(self, action):
            mover = self.table.agent_selection
            self.table.step(int(action))
            self.seen, _, terminated, truncated, _ = self.table.last()
            return self.seen["observation"], self.table.rewards[mover], terminated, truncated, {}

        def action_masks(self):
            return self.seen["action_mask"]

    env = DummyVecEnv([EverySeat] * 32)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, batch_size=512, n_epochs=4, seed=0, device="cpu")

    def play():
        before = model.num_timesteps
        return model.learn(32 * 64, reset_num_timesteps=False).num_timesteps - before

    return play


PEERS = {
    "pettingzoo": pettingzoo_leduc,
    "rlcard": rlcard_leduc,
    "pgx": partial(pgx_kuhn, scan=0),
    "pgx-scan": partial(pgx_kuhn, scan=32),
    "maskable-ppo": maskable_ppo_leduc,
}


def main():
    answers, sys.stdout = sys.stdout, sys.stderr  # some peers print as they load
    random.seed(0)
    play = PEERS[sys.argv[1]]()
    play()
    for line in sys.stdin:
        decisions, start = 0, time.perf_counter()
        while (spent := time.perf_counter() - start) < float(line):
            decisions += play()
        print(decisions / spent, file=answers, flush=True)


if __name__ == "__main__":
    main()
