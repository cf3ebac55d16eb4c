"""Which network an agent plays at which table. The agent itself is asked, so no choice is coded twice."""

import itertools
from typing import NamedTuple

from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.serve.schemas import schema_of

MAX_VALUES_TRIED = 10  # an option with up to this many values is tried at each


class Variant(NamedTuple):
    """One set of rules that an agent plays."""

    rules: Json
    networks: dict[int, int]  # by number of players, an index into `Coverage.networks`


class Coverage(NamedTuple):
    """All the tables that an agent plays with a network."""

    networks: list[Network]
    variants: list[Variant]


def coverage(agent: Agent, default: Spec) -> Coverage:
    """Try each table size, under each choice of the options that have few values.

    The other options are those of `default`, or those that any network met on the way was trained with.
    """
    schemas = schema_of(default.game.rules)["properties"]
    choices = {option: _few_values(schemas[option]) for option in default.rules.of_play()}
    choices = {option: values for option, values in choices.items() if values}
    standard = {option: schemas[option]["default"] for option in choices}
    rules_to_try = [
        default.changed_rules | dict(zip(choices, values, strict=True))
        for values in itertools.product(*choices.values())
    ]
    covered = Coverage(networks=[], variants=[])
    index_by_weights: dict[bytes, int] = {}
    for rules in rules_to_try:  # which grows
        variant = Variant(rules, networks={})
        for players in range(2, default.game.most_players + 1):
            network = _network_at(agent, default.game.id, players, rules)
            if network is None:
                continue
            weights = _weights(network)
            if weights not in index_by_weights:
                index_by_weights[weights] = len(covered.networks)
                covered.networks.append(network)
                for changes in network.variants or [{}]:
                    trained_rules = standard | network.trained_for.changed_rules | changes
                    if trained_rules not in rules_to_try:
                        rules_to_try.append(trained_rules)
            variant.networks[players] = index_by_weights[weights]
        if variant.networks:
            covered.variants.append(variant)
    return covered


def _network_at(agent: Agent, game_id: str, players: int, rules: Json) -> Network | None:
    try:
        seated = agent.for_table(Spec.of(game_id, players, rules)).for_views()
    except InputError:
        return None
    return seated if isinstance(seated, Network) else None


def _weights(network: Network) -> bytes:
    """What tells networks apart, since the same file may be read anew for each table."""
    return b"".join(values.tobytes() for layer in network.layers for values in layer)


def _few_values(schema: Json) -> list[object]:
    """All the values of an option, or none if it has many."""
    if "enum" in schema:
        return list(schema["enum"])
    if schema.get("type") == "boolean":
        return [False, True]
    if schema.get("type") == "integer" and schema["maximum"] - schema["minimum"] < MAX_VALUES_TRIED:
        return list(range(schema["minimum"], schema["maximum"] + 1))
    return []
