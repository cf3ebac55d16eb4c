"""Keys that have no effect under a config's other settings. None of them is passed over in silence."""

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from trevite.common.errors import FieldError, InputError
from trevite.common.progress import say
from trevite.train.config.document import read_document, with_overrides
from trevite.train.config.loading import Source, find_config, load_config
from trevite.train.config.settings import POOL, Config

SECTIONS = ("network", "ppo", "mmd", "pool", "evaluation")
# A config with all of these was written by a run, of this release or an earlier one.
IN_EVERY_STORED_CONFIG = {
    *("format", "game", "players", "seed", "steps", "checkpoint_every", "device", "algorithm"),
    *("opponents", "shaping", *SECTIONS),
}


class Unused(NamedTuple):
    """Why a key has no effect."""

    condition: str  # such as "without a memory"
    misleads: bool = True  # whoever set it would take the agent for one that was trained otherwise


def unused_keys(
    config: Config, uses_ppo_settings: bool = True, policy_kwargs: Collection[str] = ()
) -> dict[str, Unused]:
    """Each dotted key that has no effect in `config`, whether it is set or not.

    :param uses_ppo_settings: that attribute of the algorithm's class
    :param policy_kwargs: the names of those that were given to `train`
    """
    unused: dict[str, Unused] = {}
    rules = itertools.chain(
        _algorithm_rules(config, uses_ppo_settings), _network_rules(config, policy_kwargs), _run_rules(config)
    )
    for keys, why in rules:
        for key in keys:
            unused.setdefault(key, why)
    return unused


Rules = Iterator[tuple[list[str], Unused]]


def _algorithm_rules(config: Config, uses_ppo_settings: bool) -> Rules:
    if not config.has_own_algorithm:
        yield ["algorithm_kwargs"], Unused(f"with algorithm: {config.algorithm}, which is no class of yours")
    if not uses_ppo_settings:
        network = [key for key in _keys_of("network") if key != "network.slots"]
        keys = [*_keys_of("ppo"), *network, "shaping", "start_from", "imitation_steps", "device"]
        yield keys, Unused(f"on {config.algorithm_label}, which takes its settings from algorithm_kwargs")
    if missing := config.missing_for_both_actions:
        condition = f"without {' and '.join(missing)}. GAE takes its place, and needs far more steps"
        yield ["ppo.both_actions"], Unused(condition)
    if config.algorithm != "mmd":
        yield _keys_of("mmd"), Unused("without algorithm: mmd")
        return
    yield ["ppo.clip_range"], Unused("with algorithm: mmd, where mmd.proximal_coef takes its place")
    if not (config.mmd.magnet_coef.start or config.mmd.magnet_coef.end):
        yield ["mmd.magnet_rate"], Unused("while mmd.magnet_coef is 0", misleads=False)


def _network_rules(config: Config, policy_kwargs: Collection[str]) -> Rules:
    network = config.network
    if network.memory_class or "memory_class" in policy_kwargs:
        # A caller who passes the class in Python knows that it replaces the config's memory.
        why = Unused("beside a memory_class, which takes its place", misleads=bool(network.memory_class))
        yield ["network.memory", "network.tape"], why
    else:
        yield ["network.memory_kwargs"], Unused("without network.memory_class")
        if not (network.memory or "memory_kwargs" in policy_kwargs):  # which get an error of their own
            yield ["network.tape"], Unused("without network.memory, the number of the tape's cells")
            yield ["ppo.unroll"], Unused("without a memory: set network.memory")
    if not (network.extractor or "features_extractor_class" in policy_kwargs):
        yield ["network.extractor_kwargs"], Unused("without network.extractor")
    replaced = {
        "net_arch": "network.hidden",
        "activation_fn": "network.activation",
        "features_extractor_kwargs": "network.extractor_kwargs",
        "memory_kwargs": "network.memory_kwargs",
    }
    for argument, key in replaced.items():
        if argument in policy_kwargs:  # the caller who passes it knows which network this makes
            yield [key], Unused(f"beside {argument} in policy_kwargs", misleads=False)
    if not network.hidden and "net_arch" not in policy_kwargs:
        yield ["network.activation"], Unused("without a hidden layer", misleads=False)
    if not config.ppo.predict:
        yield ["ppo.predict_coef", "ppo.predict_after"], Unused("without features in ppo.predict")


def _run_rules(config: Config) -> Rules:
    if not config.opponents.get(POOL):
        yield _keys_of("pool"), Unused("unless opponents gives `pool` a share")
    if not config.evaluation.against:
        keys = ["evaluation.games", "evaluation.point_games", "evaluation.paired"]
        yield keys, Unused("without an opponent in evaluation.against", misleads=False)
    if not config.evaluation.points:
        keys = ["evaluation.point_games", "evaluation.exploitability"]
        yield keys, Unused("while evaluation.points is 0", misleads=False)


def _keys_of(section: str) -> list[str]:
    return [f"{section}.{key}" for key in type(Config.model_fields[section].default).model_fields]


def is_on(config: Config, key: str) -> bool:
    """Whether `key` asks for something. `tape: null` and `memory: 0` do not, and so get what they ask."""
    value = functools.reduce(getattr, key.split("."), config)
    is_an_amount = isinstance(value, float) and key != "shaping"
    return is_an_amount or bool(value)


def is_changed(config: Config, key: str) -> bool:
    """Whether `key` asks for something other than its default."""
    section, _, name = key.rpartition(".")
    owner = getattr(config, section) if section else config
    return is_on(config, key) and getattr(owner, name) != type(owner).model_fields[name].default


def written_keys(data: Mapping[str, Any]) -> set[str]:
    """The keys that a config's `data`, or some overrides, spell out, cut to `section.key`."""
    written = set()
    for key, value in data.items():
        parts = str(key).split(".")
        if key in SECTIONS and isinstance(value, Mapping):
            written |= written_keys({f"{key}.{inner}": given for inner, given in value.items()})
        else:
            written.add(".".join(parts[: 2 if parts[0] in SECTIONS else 1]))
    return written


def is_stored(data: Mapping[str, Any]) -> bool:
    return data.keys() >= IN_EVERY_STORED_CONFIG


def without_unused(config: Config, unused: Iterable[str]) -> Config:
    """`config` with these keys back at their defaults."""
    return load_config(with_overrides(config.model_dump(mode="json"), dict.fromkeys(unused)))


def refusal(key: str, why: Unused) -> FieldError:
    return FieldError(tuple(key.split(".")), f"has no effect {why.condition}. Remove the key")


def warn_unused(unused: Mapping[str, Unused]) -> None:
    """One line for each cause."""
    for why in dict.fromkeys(unused.values()):
        keys = [key for key in unused if unused[key] == why]
        say(f"warning: {', '.join(keys)} {'have' if keys[1:] else 'has'} no effect {why.condition}")


def check_unused_keys(
    source: Source,
    overrides: Mapping[str, Any],
    config: Config,
    uses_ppo_settings: bool = True,
    policy_kwargs: Collection[str] = (),
) -> None:
    """Refuse a key that is set in vain in `config`, which was loaded from `source` with `overrides`.

    It is only a warning where nobody can have been misled, where an override is what switched the key off,
    and in a config that a run has stored.
    """
    document = None
    data: Mapping[str, Any] = {}
    if isinstance(source, Mapping):
        data = source
    elif not isinstance(source, Config):
        document = read_document(find_config(source))
        data = document.data
    overridden = written_keys(overrides)
    written = overridden if is_stored(data) else overridden | written_keys(data)
    unused = {
        key: why
        for key, why in unused_keys(config, uses_ppo_settings, policy_kwargs).items()
        if is_changed(config, key) or (key in written and is_on(config, key))
    }
    for key, why in unused.items():
        if not (why.misleads and is_changed(config, key)):
            continue
        if key in overridden:
            raise refusal(key, why)
        switched_off = overrides and _has_effect_in(source, key, uses_ppo_settings, policy_kwargs)
        if not (is_stored(data) or switched_off):
            raise document.explain(refusal(key, why)) if document else refusal(key, why)
    warn_unused(unused)


def _has_effect_in(source: Source, key: str, uses_ppo_settings: bool, policy_kwargs: Collection[str]) -> bool:
    with contextlib.suppress(InputError):  # it may be a config only together with the overrides
        config = load_config(source)
        return key not in unused_keys(
            config, uses_ppo_settings or not config.has_own_algorithm, policy_kwargs
        )
    return False
