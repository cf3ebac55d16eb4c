import numpy as np

from trevite import agents, envs


class AlwaysSlaps(agents.Agent):
    def probabilities(self, observations, masks):
        return np.tile([0.0, 1.0], (len(masks), 1))


def test_an_opponent_has_no_say_where_one_move_is_legal():
    table = {"players": 3, "opponents": AlwaysSlaps(), "false_slap_penalty": False, "max_steps": 30}
    one, many = envs.gym_env("manaccia", **table), envs.vector_env("manaccia", 2, **table)
    one.reset(seed=0)
    many.reset(seed=0)
    truncations = [(one.step(0)[3], many.step([0, 0])[3].all()) for _ in range(30)]
    assert truncations == [(False, False)] * 29 + [(True, True)]
