"""What a run asks of a learning algorithm."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, SupportsFloat

from torch import Tensor, nn

from trevite.agents.base import Agent
from trevite.agents.kinds.trained import Trained
from trevite.agents.stored.tensor_file import Tensors
from trevite.common.errors import InputError
from trevite.common.progress import Count
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.train.capture.policy import PolicyCapture
from trevite.train.capture.state import CapturedState, StateCapture
from trevite.train.config import Config
from trevite.train.dataset import Collector
from trevite.train.networks.own_network import OwnNetwork
from trevite.train.sb3.logger import ReadableLogger

Figures = Mapping[str, SupportsFloat]


@dataclass(frozen=True)
class RunContext:
    """What `Algorithm.setup_run` is told about its run.

    :param config: the run's config
    :param logger: a Stable-Baselines3 logger, whose figures go to `progress.csv` and TensorBoard
    :param policy_kwargs: as they were given to `train`
    :param callbacks: as they were given to `train`
    :param allow_code: whether the config may name code
    """

    config: Config
    logger: ReadableLogger = field(default_factory=ReadableLogger)
    policy_kwargs: Mapping[str, Any] = field(default_factory=dict)
    callbacks: Any = None
    allow_code: bool = False


class Algorithm(nn.Module):
    """A learning algorithm, as a torch module. A subclass writes `__init__`, `forward` and `update`.

    A config names it as `algorithm: py:file.py:Class`, and its `algorithm_kwargs` follow `spec` in the call
    of the class. Every attribute goes into the run's checkpoints: modules, optimisers, arrays, counters and
    random generators. The global generators of torch, NumPy and Python are seeded for the constructor and
    for each update.

    :param spec: the largest table of the run. An observation has `spec.size` numbers, and there are
        `len(spec.moves)` actions.
    """

    #: Names of attributes that checkpoints leave out, such as the handle of an experiment tracker.
    unsaved_attributes: ClassVar[tuple[str, ...]] = ()
    #: Whether it reads the config's `ppo` and `network` sections. If not, a config that sets them is refused.
    uses_ppo_settings: ClassVar[bool] = False

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec

    def forward(self, observations: Tensor) -> Tensor:
        """The logits (rows, actions) for float32 observations (rows, `spec.size`).

        The run's agent samples from their softmax over the legal actions.
        """
        raise NotImplementedError

    def update(self, collector: Collector) -> Figures | None:
        """Collect some decisions and learn from them, once. The run calls it until it has made its `steps`.

        :param collector: plays the config's tables with `exploring_agent`. Its `progress` goes from 0 to 1.
        :return: figures to log, such as `{"loss": loss.item()}`
        """
        raise NotImplementedError

    def exploring_agent(self) -> Agent:
        """Who plays the learner's seats. It is asked before each collection. By default, `frozen_agent`."""
        return self.frozen_agent()

    def frozen_agent(self) -> Trained:
        """`forward` as an agent that further training does not change. The pool holds these."""
        return self._run_policy.agent()

    # Few algorithms change the rest.

    def setup_run(self, context: RunContext) -> None:
        """The run calls this once, straight after the constructor."""
        for name, value in ("callback", context.callbacks), ("policy_kwargs", context.policy_kwargs):
            if value:
                raise InputError(
                    f"{name} goes with PPO's Stable-Baselines3 policy, not {type(self).__name__}"
                )
        config = context.config
        skipped = {"_run_context", "_run_policy", "_run_state", *self.unsaved_attributes}
        shared = {"algorithm": self, "context": context, "config": config, "logger": context.logger}
        self._run_context = context
        self._run_policy = PolicyCapture(self, config.spec, config.input_size, config.variants)
        self._run_state = StateCapture(self, skipped, shared)

    def evaluated_agent(self) -> Trained:
        """The `frozen_agent` at the config's `temperature`: what the run is measured by."""
        return self._run_policy.agent(self._run_context.config.temperature)

    def stored_agent(self) -> Trained:
        """The `evaluated_agent` in a form that an agent file holds: a perceptron's weights, or ONNX."""
        agent = self.evaluated_agent()
        return agent.as_onnx() if isinstance(agent, OwnNetwork) else agent

    def start_from_agent(self, agent: Agent, count: Count) -> None:
        """Begin as the config's `start_from`. `count` is told of each number of decisions imitated."""
        raise InputError(f"{type(self).__name__} cannot start from an agent")

    def checkpoint_state(self, collector: Collector) -> tuple[Json, Tensors]:
        """All that it needs to go on exactly: keys for the checkpoint's JSON header, and arrays by name."""
        self._share(collector)
        state = self._run_state.save()
        return {}, {"algorithm.tree": state.tree, "algorithm.data": state.data}

    def restore_checkpoint(self, collector: Collector, header: Json, arrays: Tensors) -> None:
        """Go on from a `checkpoint_state`. The header and the arrays also hold the run's own entries."""
        self._share(collector)
        self._run_state.restore(CapturedState(arrays["algorithm.tree"], arrays["algorithm.data"]))

    def _share(self, collector: Collector) -> None:
        """The run saves its collector itself, also if an attribute refers to it."""
        self._run_state.share("collector", collector)
        self._run_state.share("collector.config", collector.config)

    def run_facts(self) -> Json:
        """What `run.json` should say about how this algorithm ran."""
        return {}

    @contextlib.contextmanager
    def training_session(self, collector: Collector) -> Iterator[None]:
        """A context manager around the updates of one process."""
        yield

    def keep_training(self) -> bool:
        """Asked after each update. With False, the run is saved and evaluated as it stands."""
        return True

    def is_self_contained(self) -> bool:
        """Whether an update draws from no global generator and checks its own weights, which saves time."""
        return False
