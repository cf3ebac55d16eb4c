"""Evaluation on several threads."""

import threading

import joblib
import numpy as np
import pytest
from dask_cluster import threaded_cluster
from kinds import Tally

from trevite import agents, arena
from trevite.agents.baselines.stop import Casual, Expert
from trevite.agents.play.compiled import can_compile
from trevite.arena import matches
from trevite.common.compute.threads import default_threads
from trevite.envs.spec import Spec

STOP = {"game": "stop", "players": 2}


class SafeTally(Tally):
    thread_safe = True


class Noting(Casual):
    def decide(self, observations, masks):
        if threading.current_thread() is not self.caller:
            self.left_caller.set()
        elif self.waits_for_a_helper:  # or on a busy machine the caller might take every part
            self.waits_for_a_helper = False
            self.left_caller.wait(30)
        return super().decide(observations, masks)


class SafeNoting(Noting):
    thread_safe = True


@pytest.mark.parametrize("paired", [False, True])
def test_the_result_is_the_same_on_any_number_of_threads(paired, monkeypatch):
    monkeypatch.setattr(matches, "MIN_ROWS", 50)
    mixed = agents.Mixture([SafeTally(), "expert@3", "pretrained"], together=True)
    assert mixed.for_table(Spec.of(**STOP)).thread_safe
    one, *more = (
        arena.evaluate(mixed, "threshold", **STOP, games=3001, tables=500, paired=paired, threads=threads)
        for threads in (1, 2, 5)
    )
    assert more == [one, one]


@pytest.mark.parametrize(
    ("kind", "games", "shared"),
    [(Noting, 30_000, False), (SafeNoting, 200, False), (SafeNoting, 30_000, True)],
)
def test_by_default_only_a_large_job_of_agents_that_allow_it_leaves_the_callers_thread(
    kind, games, shared, monkeypatch
):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    agent = kind(Spec.of(**STOP))
    agent.caller = threading.current_thread()
    agent.left_caller = threading.Event()
    agent.waits_for_a_helper = shared
    arena.evaluate(agent, agents.Mixture(["casual", agent]), **STOP, games=games)
    assert agent.left_caller.is_set() == shared


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "games", "paired"),
    [("stop", 2001, False), ("giardino_fiorito", 501, True), ("manaccia", 21, False)],
)
def test_the_compiled_loop_gives_the_results_of_the_python_loop(game, games, paired, monkeypatch):
    options = {
        "game": game,
        "games": games,
        "tables": games // 3,
        "rules": {"max_steps": 1500},
        "paired": paired,
    }
    plain = arena.evaluate("pretrained-v0", **options)
    monkeypatch.setattr(matches, "MIN_GAMES_TO_COMPILE", 0)
    monkeypatch.setattr(matches, "MIN_COMPILED_ROWS", 8)
    monkeypatch.setattr(matches, "PlayLoop", None)
    assert [arena.evaluate("pretrained-v0", **options, threads=each) for each in (1, 3)] == [plain] * 2


def test_a_subclass_is_not_played_by_its_parents_kernel():
    class Stays(Expert):
        def decide(self, observations, masks):
            return np.eye(2)[[0] * len(masks)]

    assert can_compile([Expert(Spec.of(**STOP))])
    assert not can_compile([Stays(Spec.of(**STOP))])


def test_an_error_on_any_thread_reaches_the_caller():
    class Broken(agents.Agent):
        thread_safe = True

        def probabilities(self, observations, masks):
            return np.zeros(masks.shape)

    with pytest.raises(ValueError, match="Broken"):
        arena.evaluate(Broken(), **STOP, games=30_000, threads=3)


def test_a_dask_worker_keeps_to_one_thread(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    with threaded_cluster(1) as cluster, cluster.get_client() as client:
        assert (default_threads(), client.submit(default_threads).result()) == (3, 1)
