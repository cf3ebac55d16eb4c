"""Which network an agent plays at which table. The agent itself is asked, so no choice is coded twice."""

import itertools
from typing import Any

from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.serve.schemas import schema_of

FEW = 10  # an option with up to this many values is tried at each


def coverage(agent: Agent, usual: Spec) -> tuple[list[Network], list[Json]]:
    """It tries each choice of the options that have few values, and all that a network was trained on."""
    schemas = schema_of(usual.game.rules)["properties"]
    few = {option: values for option in usual.rules.of_play() if (values := _few_values(schemas[option]))}
    tried = [
        usual.changed_rules | dict(zip(few, values, strict=True))
        for values in itertools.product(*few.values())
    ]
    networks, places, variants = list[Network](), dict[bytes, int](), []
    for rules in tried:  # which grows
        found = {}  # from each number of players that is covered to a place among the networks
        for players in range(2, usual.game.most_players + 1):
            if (network := _network_at(agent, usual, players, rules)) is None:
                continue
            found[players] = places.setdefault(_weights(network), len(places))
            if found[players] == len(networks):
                networks.append(network)
                standard = {option: schemas[option]["default"] for option in few}
                for variant in network.variants or [{}]:
                    if (own := standard | network.trained_for.changed_rules | variant) not in tried:
                        tried.append(own)
        if found:
            variants.append({"rules": rules, "networks": found})
    return networks, variants


def _network_at(agent: Agent, usual: Spec, players: int, rules: Json) -> Network | None:
    try:
        seated = agent.for_table(Spec.of(usual.game.id, players, rules)).for_views()
    except InputError:
        return None
    return seated if isinstance(seated, Network) else None


def _weights(network: Network) -> bytes:
    """What tells networks apart, since the same file may be read anew for each table."""
    return b"".join(values.tobytes() for layer in network.layers for values in layer)


def _few_values(schema: Json) -> list[Any]:
    if schema.get("type") == "integer" and "enum" not in schema:
        numbers = range(schema["minimum"], schema["maximum"] + 1)
        return list(numbers) if len(numbers) <= FEW else []
    return [False, True] if schema.get("type") == "boolean" else list(schema.get("enum", ()))
