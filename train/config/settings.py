"""Every key of a training config. The JSON Schema and the reference in the docs are made from this."""

import itertools
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, StrictBool, field_validator, model_validator

from trevite.agents.kinds.network import Activation
from trevite.common.errors import FieldError, KeyPath, brief, suggest
from trevite.common.validation import Real, StrictModel, Whole, must_be
from trevite.envs.engine.game import Observed
from trevite.envs.registry import find
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.train.config.document import plain
from trevite.train.config.hints import refuse_misplaced
from trevite.train.config.schedule import Ramp, Schedule, Scheduled

SELF = "self"
POOL = "pool"
MAX_STEPS = 10**13
MAX_WEIGHTS = 20_000_000
MAX_BYTES = 4 << 30
MAX_SIZES = 1000  # in `players`
DECISIONS_A_STEP = 1024  # over all tables, by default
NEEDS_ALLOW_CODE = "runs code, which needs --allow-code, or allow_code=True in Python"

SIZE_OR_RANGE = re.compile(r"([0-9]{1,6})(?:\s*-\s*([0-9]{1,3}))?")
AnyCase = BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)  # "PPO", "ReLU"
Fraction = Annotated[Real, Field(ge=0, le=1)]
Steps = Annotated[Whole, Field(ge=1, le=MAX_STEPS)]
Games = Annotated[Whole, Field(ge=1, le=10**10)]
Features = Annotated[list[str], Field(min_length=1)]
Critic = Annotated[
    Literal["observation", "state"] | Features, must_be("observation, state or a list of features")
]
AlgorithmName = Annotated[
    Annotated[Literal["ppo", "mmd"], AnyCase] | Annotated[str, Field(pattern=r"^py:.+:\w+$")],
    must_be("ppo, mmd, or a class of your own as py:file.py:Class"),
]


class NetworkSettings(StrictModel):
    hidden: list[Annotated[Whole, Field(ge=1, le=4096)]] = Field(
        [64, 64], max_length=16, description="Layer widths of the policy, and of the separate critic."
    )
    activation: Annotated[Activation, AnyCase] = Field("relu", description="After each hidden layer.")
    slots: Annotated[Whole, Field(ge=0, le=64)] | None = Field(
        None, description="How many player slots of the observation it reads. Default: all."
    )
    memory: Whole = Field(0, ge=0, le=1024, description="The GRU's size, or the tape's cells; 0 is none.")
    tape: str | None = Field(
        None,
        description="Makes the memory a [tape](memory.md) that stores this feature, such as `last_card`.",
    )
    memory_class: str | None = Field(
        None, description="A memory of your own in their place, as `py:file:Class`. It needs `--allow-code`."
    )
    memory_kwargs: dict[str, Any] = Field({}, description="Its arguments after the input size.")
    critic: Critic = Field(
        "observation",
        description="What the critic reads: the `observation`, the full `state`, or a list of features.",
    )
    extractor: str | None = Field(
        None, description="A features extractor of your own, as `py:file:Class`. It needs `--allow-code`."
    )
    extractor_kwargs: dict[str, Any] = Field({}, description="Its arguments.")


class PpoSettings(Scheduled):
    rollout: Whole = Field(32_768, ge=2, le=1 << 24, description="Decisions gathered for each update.")
    batch_size: Whole = Field(2048, ge=2, le=1 << 20, description="Decisions in a minibatch.")
    n_epochs: Whole = Field(
        1, ge=1, le=100, description="Passes over a rollout. New games cost less than a pass."
    )
    learning_rate: Schedule = Field(Ramp(start=2e-3, end=0), description="Adam's step size.")
    ent_coef: Schedule = Field(
        Ramp(start=0.05, end=0.003, shape="exponential"), description="Weight of the entropy bonus."
    )
    barrier_coef: Schedule = Field(
        Ramp(start=0, end=0), description="Weight of a log barrier, which keeps every legal move in play."
    )
    clip_range: Schedule = Field(
        Ramp(start=0.2, end=0.2), description="PPO's limit on the probability ratio."
    )
    clip_range_vf: Annotated[Real, Field(gt=0)] | None = Field(
        None, description="The most that the critic's value may move in one update. Default: no limit."
    )
    target_kl: Annotated[Real, Field(gt=0)] | None = Field(
        None,
        description="An update ends early once its approximate KL passes 1.5 times this. Default: never.",
    )
    gamma: Fraction = Field(1.0, description="Discount for each of a seat's own decisions.")
    gae_lambda: Fraction = Field(0.3, description="How far advantages look past the critic.")
    less_luck: StrictBool = Field(
        False, description="Subtract a control variate for each card dealt from the advantages."
    )
    both_actions: StrictBool = Field(
        False,
        description="Take each advantage from [both actions, played on one deal]"
        "(training.md#playing-both-actions).",
    )
    unroll: Whole = Field(12, ge=1, le=4096, description="With a memory: the decisions in a chunk of BPTT.")
    predict: list[str] = Field(
        [], description="Features whose next value the network also learns to predict, such as `[last_card]`."
    )
    predict_coef: Real = Field(2.0, ge=0, description="Weight of that loss.")
    predict_after: Real = Field(0, ge=0, lt=1, description="The share of `steps` before that loss begins.")
    vf_coef: Real = Field(0.5, ge=0, description="Weight of the critic's loss.")
    max_grad_norm: Real = Field(0.5, gt=0, description="Gradients are scaled down to this norm.")
    normalize_advantage: StrictBool = Field(True, description="Standardise the advantages of each rollout.")
    backend: Literal["auto", "fused", "autograd"] = Field(
        "auto",
        description="[What works out gradients](training.md#backends). `auto` is `fused` for the built-in "
        "network and loss on the CPU, and else `autograd`.",
    )


class MmdSettings(Scheduled):
    magnet_coef: Schedule = Field(Ramp(start=0.05, end=0.05), description="Weight of the KL to the magnet.")
    magnet_rate: Fraction = Field(
        0.05,
        description="How far the magnet moves to the policy at each update. At 0 it stays where it began.",
    )
    proximal_coef: Schedule = Field(
        Ramp(start=0.1, end=0.1),
        description="Weight of the KL to the policy that played, in place of clipping.",
    )


class PoolSettings(StrictModel):
    size: Whole = Field(8, ge=1, le=256, description="How many past selves are kept, the newest ones.")
    every: Steps = Field(500_000, description="Decisions between snapshots.")


class EvaluationSettings(StrictModel):
    against: list[str] = Field(
        ["random", "casual", "expert"], description="Opponents of the final evaluation."
    )
    games: Games | None = Field(
        None, description="Games against each. Default: 200,000, or 1,000 where all move at once."
    )
    paired: StrictBool | None = Field(
        None,
        description="Pair the deals, as `eval --paired` does. Default: unless against a language model.",
    )
    points: Whole = Field(
        10, ge=0, le=10_000, description="Evaluations for the learning curve, against the last of `against`."
    )
    point_games: Games | None = Field(
        None, description="Games in each of those. Default: a tenth of `games`."
    )
    exploitability: StrictBool = Field(
        True, description="Also log it at each evaluation, where it is exact and cheap."
    )


def as_shares(opponents: object) -> object:
    """A name or a list of names as a mapping with equal shares. Anything else is left for validation."""
    if isinstance(opponents, str):
        return {opponents: 1}
    if isinstance(opponents, list) and all(isinstance(name, str) for name in opponents):
        return dict.fromkeys(opponents, 1)
    return opponents


class CriticInput(NamedTuple):
    """What a critic with an input of its own reads."""

    spec: Spec  # as it is observed for the critic
    columns: list[int]  # of that observation; none if the critic reads what the policy does


Weights = dict[str, Annotated[Real, Field(ge=0, le=1e9)]]


class Config(StrictModel):
    """A training run."""

    format: Literal[1] = Field(1, description="The version of this file's format.")
    game: str = Field(description="The game, such as `stop`, or a version of it, such as `stop-v0`.")
    players: Whole | list[Whole] | str = Field(
        DEFAULT_PLAYERS, description="The table size; or several, as a list or a range such as `2-10`."
    )
    rules: dict[str, Any] = Field({}, description="The game's options.")
    variants: list[dict[str, Any]] = Field(
        [],
        max_length=256,
        description="Changes to `rules` that share out the tables, such as `[{lives: 1}, {}]`.",
    )
    observation: Observed = Field(
        "summary",
        description="`raw` is what the seat saw since its last step; `recall` adds a perfect memory.",
    )
    seed: Whole = Field(0, ge=0, lt=2**63, description="The same seed gives the same weights on one machine.")
    steps: Steps = Field(10_000_000, description="The learner's decisions to train on.")
    checkpoint_every: Steps = Field(5_000_000, description="Decisions between checkpoints.")
    keep_checkpoints: Annotated[Whole, Field(ge=1)] | None = Field(
        None, description="How many checkpoints are kept, the newest ones. Default: all."
    )
    tables: Annotated[Whole, Field(ge=1, le=1 << 18)] | None = Field(
        None, description="Games played at once. Default: enough for about 1,024 decisions a step."
    )
    threads: Annotated[Whole, Field(ge=1, le=256)] | None = Field(
        None, description="[CPU threads](speed.md#threads). Default: the machine's cores."
    )
    device: str = Field("cpu", description="Where updates run: `cpu`, `cuda`, `cuda:1`, `mps` or `auto`.")
    algorithm: AlgorithmName = Field(
        "ppo",
        description="`ppo`, `mmd` (magnetic mirror descent), or [a class of your own](extending.md) as "
        "`py:file.py:Class`, which needs `--allow-code`.",
    )
    algorithm_kwargs: dict[str, Any] = Field({}, description="That class's arguments after `spec`.")
    opponents: Annotated[
        Weights, BeforeValidator(as_shares, json_schema_input_type=Weights | list[str] | str)
    ] = Field(
        {SELF: 1.0},
        description="Shares of the tables: `self`, `pool`, an agent or a line-up. A name or a list will do.",
    )
    shaping: Real = Field(1.0, ge=0, le=100, description="Weight of potential-based shaping; 0 turns it off.")
    temperature: Real = Field(
        1.0,
        ge=0.001,
        le=100,
        description="The finished agent divides its logits by this. Below 1 it is greedier.",
    )
    start_from: str | None = Field(None, description="An agent whose weights the policy starts with.")
    imitation_steps: Whole = Field(
        0,
        ge=0,
        le=MAX_STEPS,
        description="Above 0, it starts by imitating so many decisions of `start_from`.",
    )
    network: NetworkSettings = NetworkSettings()
    ppo: PpoSettings = Field(PpoSettings(), description="PPO and MMD both use these.")
    mmd: MmdSettings = MmdSettings()
    pool: PoolSettings = PoolSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    @model_validator(mode="before")
    @classmethod
    def _keys_in_their_places(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            refuse_misplaced(data, cls)
        return plain(data)

    @field_validator("game")
    @classmethod
    def _game_with_decisions(cls, name: str) -> str:
        game = find(name)
        if not game.has_decisions:
            raise ValueError(
                f"{game.title} has no decisions, so there is nothing to train. "
                "Use `trevite eval` to play it, or `trevite solve` for its exact odds"
            )
        return game.id

    @field_validator("players", mode="plain", json_schema_input_type=int | list[int] | str)
    @classmethod
    def _read_sizes(cls, value: object) -> int | list[int]:
        if isinstance(value, str) and (written := SIZE_OR_RANGE.fullmatch(value.strip())):
            low, high = written.groups()
            if high is None:
                return int(low)
            if int(low) <= int(high):
                return list(range(int(low), int(high) + 1))
        sizes: list[Any] = value if isinstance(value, list) else [value]
        are_whole = all(type(size) in (int, float) and size % 1 == 0 for size in sizes)
        if not (are_whole and 0 < len(sizes) <= MAX_SIZES):
            raise ValueError(
                f"must be a whole number, a list of them or a range like 2-10, not {brief(value)}"
            )
        return [int(size) for size in sizes] if isinstance(value, list) else int(sizes[0])

    @model_validator(mode="after")
    def _is_feasible(self) -> Self:
        self._check_tables()
        self._check_learning()
        self._check_memory_use()
        return self

    def _check_tables(self) -> None:
        spec = self.spec
        opponents = sum(share > 0 for share in self.opponents.values())
        if not opponents:
            raise FieldError("opponents", "needs at least one with a share above 0")
        if self.table_count < opponents * len(self.specs):
            raise FieldError("tables", f"{self.table_count} are too few to give every size every opponent")
        if any(variant.moves != spec.moves for variant in self.specs):
            raise FieldError("variants", "must all have the same moves as `rules`")

    def _check_learning(self) -> None:
        game = self.spec.game
        if self.ppo.less_luck and game.add_luck is None:
            raise FieldError(("ppo", "less_luck"), f"{game.title} has no control variate for its cards")
        has_memory = self.network.memory or self.network.memory_class
        if self.imitation_steps and (self.start_from is None or has_memory):
            raise FieldError(
                "imitation_steps", "needs a teacher in `start_from`, and a network with no memory"
            )
        self.columns(self.ppo.predict, ("ppo", "predict"))
        self.columns([self.network.tape] if self.network.tape else [], ("network", "tape"))

    def _check_memory_use(self) -> None:
        """By rough upper estimates of the weights, a minibatch's activations, and the rollout buffer."""
        memory = self.network.memory
        critic_inputs = len(self.critic_input.columns)
        widths = [self.input_size + memory, *self.network.hidden]
        gru_weights = 3 * memory * widths[0]
        weights = gru_weights + sum(inputs * outputs for inputs, outputs in itertools.pairwise(widths))
        if weights > MAX_WEIGHTS:
            raise FieldError(
                ("network", "hidden"), f"makes {weights:,} weights; the limit is {MAX_WEIGHTS:,}"
            )
        activation_bytes = 16 * (sum(widths) + critic_inputs + 8 * memory)
        if min(self.ppo.batch_size, self.ppo.rollout) * activation_bytes > MAX_BYTES:
            raise FieldError(("ppo", "batch_size"), "with this network, it passes the limit of 4 GB")
        row_bytes = 8 * (widths[0] + critic_inputs + 16)
        if self.plays_both_actions:  # the table, and what is observed after each action
            row_bytes = 2 * row_bytes + self.spec.blank().itemsize
        rows_by_key: dict[KeyPath, int] = {
            ("ppo", "rollout"): self.ppo.rollout,
            ("tables",): 3 * self.table_count * self.spec.players,  # decisions that await their next step
        }
        for key, rows in rows_by_key.items():
            if rows * row_bytes > MAX_BYTES:
                raise FieldError(key, "at this table size, it passes the limit of 4 GB")

    @property
    def has_own_algorithm(self) -> bool:
        return self.algorithm.startswith("py:")

    @property
    def algorithm_label(self) -> str:
        """`ppo`, `mmd`, or the bare name of the user's class."""
        return self.algorithm.rpartition(":")[2]

    @property
    def missing_for_both_actions(self) -> list[str]:
        """What `ppo.both_actions` needs, and this config lacks."""
        spec = self.spec
        has_opponents = any(share > 0 for name, share in self.opponents.items() if name != SELF)
        needs = {
            "a game with turns and two actions": not spec.game.simultaneous and len(spec.moves) == 2,
            "opponents: self": not has_opponents,
            "observation: summary": self.observation == "summary",
            "a network that has no memory": not (self.network.memory or self.network.memory_class),
            "ppo.gae_lambda: 0": self.ppo.gae_lambda == 0,
            "ppo.predict: []": not self.ppo.predict,
        }
        return [need for need, is_met in needs.items() if not is_met]

    @property
    def plays_both_actions(self) -> bool:
        """Whether `ppo.both_actions` is set, and has an effect."""
        return self.ppo.both_actions and not self.missing_for_both_actions

    @property
    def final_games(self) -> int:
        """Against each opponent of the final evaluation."""
        return self.evaluation.games or (1000 if self.spec.game.simultaneous else 200_000)

    @property
    def curve_games(self) -> int:
        """In each evaluation for the learning curve."""
        return self.evaluation.point_games or max(1, self.final_games // 10)

    @property
    def specs(self) -> list[Spec]:
        """One for each table size and variant."""
        return [self._table(size, variant) for variant in self.variants or [{}] for size in self._sizes]

    @property
    def spec(self) -> Spec:
        """The largest table, under `rules`."""
        return self._table(max(self._sizes), {})

    @property
    def _sizes(self) -> list[int]:
        return list(map(int, self.players if isinstance(self.players, list) else [self.players]))

    def _table(self, players: int, variant: dict[str, Any]) -> Spec:
        try:
            return Spec.of(self.game, players, self.rules | variant, None, self.observation)
        except FieldError as error:
            if error.path[0] == "rules" and set(error.path[1:2]) & variant.keys():
                raise FieldError(
                    ("variants", self.variants.index(variant), *error.path[1:]), error.problem
                ) from None
            raise

    @property
    def table_count(self) -> int:
        """How many games are played at once."""
        if self.tables:
            return self.tables
        specs = self.specs
        enough_decisions = DECISIONS_A_STEP * len(specs) // sum(spec.movers for spec in specs)
        return max(enough_decisions, len(specs) * len(self.opponents))

    @property
    def slots(self) -> int:
        """How many slots the network reads."""
        players = self.spec.players
        return players if self.network.slots is None else min(players, self.network.slots)

    @property
    def input_size(self) -> int:
        """How many numbers of an observation the network reads."""
        return self.spec.layout.size(self.slots)

    @property
    def critic_input(self) -> CriticInput:
        """From `network.critic`. A feature that the observation lacks is taken from the full state."""
        observed = self.spec.observed(self.observation, self.slots)
        wanted = self.network.critic
        if wanted == "observation":
            return CriticInput(observed, [])
        if wanted == "state" or not set(wanted) <= set(observed.layout.names):
            observed = observed.observed("state")
        names = observed.layout.names if wanted == "state" else wanted
        _check_features(names, observed, ("network", "critic"))
        return CriticInput(observed, observed.layout.columns(names, self.slots))

    def columns(self, names: list[str], key: KeyPath = ()) -> list[int]:
        """Where the network finds these features, in the order given."""
        spec = self.spec
        _check_features(names, spec, key)
        return [column for name in names for column in spec.layout.columns([name], self.slots)]


def _check_features(names: list[str], observed: Spec, key: KeyPath) -> None:
    for name in set(names) - set(observed.layout.names):
        where = "the state" if observed.observation == "state" else f"the {observed.observation} observation"
        raise FieldError(key, f"{where} has no feature {brief(name)}; {suggest(name, observed.layout.names)}")
