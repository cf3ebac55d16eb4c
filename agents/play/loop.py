"""The play loop in Python. Evaluation and training run it, and differ only in what they record."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trevite.agents.play.seating import Seating, Watch, is_slow
from trevite.common.types import Doubles, Flags, Floats, Integers
from trevite.envs.tables import Tables


class Step(NamedTuple):
    """What one step did at some tables. The next step overwrites the arrays."""

    number: int  # one of the `steps` that the loop was given
    chosen: Flags  # (tables,): where it was played, unless the game there was over
    actions: Integers  # (tables, movers)
    # (tables, players), or no rows if none were asked for. What chance did to each seat's prospects: its
    # expected value is 0 whatever is played, so taking it from a result lowers the variance and adds no bias.
    control_variates: Doubles
    rewards: Floats  # (tables, players)
    terminated: Flags  # (tables, players)
    done: Flags  # (tables,)
    truncated: Flags  # (tables,)


class LoopOptions(NamedTuple):
    """How a loop plays its tables."""

    chosen: Flags | None = None  # the tables to play, which may be changed between calls. By default all.
    restart: bool = True  # deal a table's next game in the step that ends its last
    control_variate: bool = False  # work out `Step.control_variates`, if the game can


def control_variate_buffer(tables: Tables, options: LoopOptions) -> Doubles:
    """An array for `Step.control_variates`."""
    wanted = options.control_variate and tables.spec.game.add_luck is not None
    return np.zeros((tables.count if wanted else 0, tables.spec.players))


class PlayLoop:
    """Plays any agents at a seating's tables.

    :param on_decisions: called with the decisions of the first agent, before they are played
    :param on_step: called after each step
    """

    def __init__(
        self,
        seating: Seating,
        options: LoopOptions,
        on_decisions: Watch | None,
        on_step: Callable[[Step], None],
    ) -> None:
        self._seating = seating
        self._options = options
        self._on_decisions = on_decisions
        self._on_step = on_step
        self._control_variates = control_variate_buffer(seating.seats.tables, options)
        #: The number of the step that is being played.
        self.step_number = 0

    def play(self, steps: range) -> None:
        """Play one step for each number in `steps`."""
        seating = self._seating
        tables: Tables = seating.seats.tables
        add_control_variates = tables.spec.game.add_luck
        seating.watch = self._on_decisions
        for number in steps:
            self.step_number = number
            chosen = self._tables_to_play()
            actions = seating.choose(chosen)
            if add_control_variates and len(self._control_variates):
                self._control_variates.fill(0)
                add_control_variates(tables.records, actions, self._control_variates)
            tables.advance(actions, chosen, self._options.restart)
            step = Step(
                number,
                chosen,
                actions,
                self._control_variates,
                tables.rewards,
                tables.terminated,
                tables.done,
                tables.truncated,
            )
            self._on_step(step)

    def _tables_to_play(self) -> Flags:
        """Where the caller chooses the tables, and so expects no lockstep, they wait for slow calls."""
        seating = self._seating
        chosen = self._options.chosen
        if chosen is None:
            everywhere: Flags = seating.seats.tables.everywhere
            return everywhere
        if any(map(is_slow, seating.agents)):
            return seating.without_slow_calls(chosen)
        return chosen
