"""Writes the config's JSON Schema, and from that its reference page: python docs/generate_config.py"""

import json
from pathlib import Path
from typing import Any

from trevite.train.config.settings import Config

ROOT = Path(__file__).parents[1]
SCHEMA = ROOT / "configs/config.schema.json"
PAGE = ROOT / "docs/config.md"
OPENING = """\
# Config reference

<!-- Made by generate_config.py from configs/config.schema.json. -->

A config is a YAML file that describes a training run. Only `game` is required.
[Training](training.md) explains the keys in use, and each
[game's page](games/README.md) lists its `rules`. Editors can check a file against the JSON Schema,
[`configs/config.schema.json`](../configs/config.schema.json), which also ships in the package.

A *schedule* is a number, or `{start: 2e-3, end: 0, shape: linear}`; the other shapes are `cosine` and
`exponential`.

## The file

These hold for a config, for a [sweep's file](sweeps.md#the-file), and for the values of `--set` and `--rule`.
Counts on the command line, such as `--games 1e6`, are written in the same way.

- `3e-4`, `1e6` and `1_000_000` are numbers. A decimal comma or a thousands separator is refused. In a list,
  put a space after each comma.
- The file may be UTF-8, UTF-16 or Windows-1252, of up to 256 kB.
- An unknown or repeated key is refused with its line. So is one that has no effect under the other settings,
  such as `ppo.unroll` without a memory. If `--set` is what switched it off, there is only a warning.

## Keys
"""
PLAIN = {"integer": "whole number", "string": "text", "boolean": "true or false", "object": "mapping"}


def values(field: dict[str, Any]) -> str:
    """The values that a field of the JSON Schema accepts, in words."""
    if "anyOf" in field:
        kinds = [values(kind) for kind in field["anyOf"] if kind.get("type") != "null"]
        return "schedule" if "schedule" in kinds else ", or ".join(kinds)
    if "$ref" in field:
        return "schedule"
    if "enum" in field or "const" in field:
        return ", ".join(f"`{choice}`" for choice in field.get("enum", [field.get("const")]))
    if field["type"] == "array":
        return f"list, each {values(field['items'])}"
    limits = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to", "exclusiveMaximum": "below"}
    bounds = [f"{word} {field[key]:,}" for key, word in limits.items() if key in field]
    return " ".join([PLAIN.get(field["type"], field["type"]), *bounds])


def table(fields: dict[str, Any]) -> str:
    rows = ["| key | values | default | meaning |", "|---|---|---|---|"]
    for key, field in fields.items():
        default = "" if field.get("default") is None else f"`{json.dumps(field['default'])}`".replace('"', "")
        rows.append(f"| `{key}` | {values(field)} | {default} | {field.get('description', '')} |")
    return "\n".join(rows) + "\n"


def files() -> dict[Path, str]:
    """The text that each generated file should have."""
    schema = Config.model_json_schema()
    top = schema["properties"]
    sections = {key: field["$ref"].rpartition("/")[2] for key, field in top.items() if "$ref" in field}
    parts = [OPENING, table({key: field for key, field in top.items() if key not in sections})]
    for key, name in sections.items():
        parts += [f"## `{key}`\n", table(schema["$defs"][name]["properties"])]
    return {SCHEMA: json.dumps(schema, indent=2) + "\n", PAGE: "\n".join(parts)}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
