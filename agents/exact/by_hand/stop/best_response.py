"""The exact best response to a policy in Stop, with the value of each action."""

import itertools

import numpy as np

from trevite.agents.exact.best_response import BestResponse, PolicyFunction, with_trembles
from trevite.agents.exact.by_hand.stop.observations import observe_infosets
from trevite.agents.exact.by_hand.stop.round import FIRST_REAL, Round
from trevite.agents.exact.by_hand.stop.standings import backward_induction, standings_of
from trevite.agents.lookup import Keys, observation_keys
from trevite.common.types import Doubles
from trevite.envs.spec import Spec


def action_values(policy: PolicyFunction, spec: Spec) -> BestResponse:
    """A row for each standing and information set that the cards allow."""
    keys: list[Keys] = []  # these are by standing
    plans: list[Doubles] = []
    for _, of_one_size in itertools.groupby(standings_of(spec).lives, key=len):
        for standings, observations, masks in observe_infosets(spec, list(of_one_size)):
            keys += np.split(observation_keys(observations, masks), standings)
            plans += np.split(with_trembles(policy(observations, masks), masks), standings)
    values_by_standing: dict[int, Doubles] = {}

    def respond(standing: int, round_: Round, payoffs: Doubles) -> Doubles:
        values, reach = round_.values_and_reach(plans[standing], payoffs)
        with np.errstate(invalid="ignore"):  # no deal leads there
            values_by_standing[standing] = (values / reach)[FIRST_REAL:]
        return round_.sum_by_player(values.max(axis=1))

    win_by_position = backward_induction(spec, respond)
    all_values = np.concatenate([values_by_standing[standing] for standing in range(len(keys))])
    can_arise = ~np.isnan(all_values[:, 0])
    return BestResponse(np.concatenate(keys)[can_arise], all_values[can_arise], win_by_position)
