"""TypeScript declarations for the JavaScript bot, made from the schemas that check its input."""

import json

from trevite.common.types import Json

PLAIN = {"integer": "number", "array": "unknown[]", "object": "Record<string, unknown>"}

FUNCTIONS = """
/** Thrown for an impossible request. `field` is the path to the fault, such as ["calls", 2]. */
export class InputError extends Error {
  field: (string | number)[];
}

/** What was exported. `players` and `rules` are the defaults. */
export const about: About;

/** Sample a move for what one seat knows. The options may also stand beside the view's own keys. */
export function move(view: View & Options, options?: Options): Move;
"""
REACT = """
/** The milliseconds from `card` being turned on `count` to the slap, or null for no slap. */
export function react(
  card: string | number,
  count: number,
  options?: Omit<TurnedCard, "card" | "count"> & Options,
): number | null;
/** The same as an object, with the `memory` that some agents need. */
export function react(turned: TurnedCard & Options, options?: Options): Reaction;
"""


def declarations(schemas: dict[str, Json]) -> str:
    """One type for each of `schemas`, by name, and then the functions."""
    types = (
        f"{_comment(schema, '')}export type {name} = {_type(schema, '')};\n"
        for name, schema in schemas.items()
    )
    return "\n".join(types) + FUNCTIONS + (REACT if "TurnedCard" in schemas else "")


def _type(schema: Json, indent: str) -> str:
    """A JSON Schema as a TypeScript type, whose later lines begin with `indent`."""
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(_type(form, indent) for form in schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "items" in schema:
        return f"Array<{_type(schema['items'], indent)}>"
    if "properties" not in schema:
        json_type: str = schema.get("type", "unknown")
        return PLAIN.get(json_type, json_type)
    inner = indent + "  "
    required = schema.get("required", ())
    keys = (
        f"{_comment(part, inner)}{inner}{key}{'' if key in required else '?'}: {_type(part, inner)};\n"
        for key, part in schema["properties"].items()
    )
    return "{\n" + "".join(keys) + indent + "}"


def _comment(schema: Json, indent: str) -> str:
    return f"{indent}/** {schema['description']} */\n" if "description" in schema else ""
