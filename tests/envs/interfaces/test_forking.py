"""Every interface goes on in a child that is forked after its first use, just as it does in the parent."""

import multiprocessing
import os
import threading

import numpy as np
import pytest
import torch

from trevite import arena, envs
from trevite.common.compute import threads

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="it cannot fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
TABLES = 512
KEEP = np.zeros(TABLES, np.int64)


def batch():
    tables = envs.Batch("stop", TABLES, threads=2)
    tables.reset()
    return lambda: [(tables.step(KEEP), tables.observations.sum())[1] for _ in range(50)]


def batch_made_in_the_child():
    return lambda: batch()()


def vector_env():
    env = envs.vector_env("stop", TABLES, threads=2)
    env.reset(seed=0)
    return lambda: [env.step(KEEP)[0].sum() for _ in range(5)]


def sb3_env():
    env = envs.sb3_env("stop", TABLES, threads=2)
    env.seed(0)
    env.reset()
    return lambda: [env.step(KEEP)[0].sum() for _ in range(5)]


def gym_env():
    env = envs.gym_env("stop")
    env.reset(seed=0)
    return lambda: env.step(0)[0].tolist()


def aec_env():
    env = envs.env("stop")
    env.reset(seed=0)
    return lambda: (env.step(0), env.view(env.agent_selection))


def parallel_env():
    env = envs.parallel_env("stop")
    env.reset(seed=0)
    return lambda: (env.step(dict.fromkeys(env.agents, 0))[1], env.view("player_0"))


def text_env():
    env = envs.text_env("stop", players=2)
    env.reset(seed=0)
    return lambda: (env.step("[keep]"), env.prompt())


def openspiel_game():
    pytest.importorskip("pyspiel")
    state = envs.openspiel_game("stop", players=3).new_initial_state()
    return lambda: [(state.apply_action(state.legal_actions()[-1]), str(state)) for _ in range(6)]


def evaluation():
    return lambda: arena.evaluate("casual", game="stop", games=20_000, threads=2).win_rate


def thread_pool():
    pool, together = threads.ThreadPool(2).open(), threading.Barrier(2, timeout=60)
    return lambda: sorted(pool.run(lambda _, thread: (together.wait(), thread)[1], 2))


@pytest.fixture(scope="module", autouse=True)
def _torch_has_used_its_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    torch.ones(1 << 20).sum()
    torch.set_num_threads(before)


@pytest.mark.slow
@pytest.mark.parametrize(
    "interface",
    [
        batch_made_in_the_child,
        batch,
        vector_env,
        sb3_env,
        gym_env,
        aec_env,
        parallel_env,
        text_env,
        openspiel_game,
        evaluation,
        thread_pool,
    ],
)
def test_it_goes_on_in_a_forked_child(interface):
    go_on = interface()
    if interface is not batch_made_in_the_child:
        go_on()
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(go_on()), daemon=True)
    child.start()
    try:
        assert receiver.poll(120), "the child hangs, or has died"
        assert receiver.recv() == go_on()
    finally:
        child.kill()
        child.join()
