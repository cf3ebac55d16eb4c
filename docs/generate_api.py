"""Writes the API reference from the public names and their docstrings: python docs/generate_api.py"""

import dataclasses
import functools
import importlib
import inspect
import re
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
PACKAGES = [
    *("envs", "envs.spec", "envs.engine", "envs.drawing", "agents", "agents.baselines", "agents.exact"),
    *("arena", "arena.charts", "arena.tournament", "train", "train.sweep", "configs", "testing"),
]
# Members that serve the package's own kinds of agent and table.
INNER = re.compile(
    r"why_not_exact|unchecked|start|answer|needs_events|keeps_state|full|identity|contents|kernels|blank|look"
    r"|gather|written_by|.*_one|with_slots|rules_in_views|slots_in"
)
OPENING = """\
# API reference

<!-- Made by generate_api.py from the docstrings. -->

These names are public, as are the offsets in `trevite.envs.<game>.observation`, `.raw` and `.recall`, and the
rules and constants that each [game's page](games/README.md) lists. The [changelog](../CHANGELOG.md) has
the step for any that changes.
"""


def call(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    return name + str(signature.replace(parameters=plain, return_annotation=signature.empty))


def described(value: Any) -> str:
    text = inspect.cleandoc(value.__doc__ or "")
    return re.sub(r"^:param (\w+):", r"- `\1`:", text, flags=re.MULTILINE)


def attributes(kind: type) -> dict[str, Any]:
    """Its own, and those of its bases in trevite that have no entry of their own."""
    listed = {name for package in PACKAGES for name in importlib.import_module(f"trevite.{package}").__all__}
    found: dict[str, Any] = {}
    for base in kind.__bases__:
        if base.__module__.startswith("trevite.") and base.__name__ not in listed:
            found |= attributes(base) if base.__name__ != "Policy" or kind.__name__ == "Agent" else {}
    return found | dict(vars(kind))


def members(kind: type) -> list[str]:
    lines = []
    for name, member in attributes(kind).items():
        if name.startswith("_") or INNER.fullmatch(name):
            continue
        if isinstance(member, property | functools.cached_property):
            shown = name
        elif inspect.isroutine(member):
            shown, member = call(name, getattr(kind, name)), getattr(kind, name)
        else:
            continue
        lines.append(f"- `{shown}` {' '.join(described(member).split(chr(10) * 2)[0].split())}".rstrip())
    return lines


def entry(name: str, value: Any) -> list[str]:
    if not (inspect.isclass(value) or inspect.isroutine(value)):
        about = "That version's `env`, `parallel_env` and `gym_env`." if hasattr(value, "gym_env") else ""
        return [
            f"### `{name}`",
            about or "A constant or type for [writing rules](new-game.md#writing-rules).",
        ]
    own = not inspect.isclass(value) or "__init__" in attributes(value) or hasattr(value, "_fields")
    if dataclasses.is_dataclass(value):
        heading = f"Fields: {', '.join(f'`{field.name}`' for field in dataclasses.fields(value))}."
    else:
        heading = f"`{call(name, value)}`" if own else ""
    text = "" if described(value).startswith(f"{name}(") else described(value)
    return [f"### `{name}`", heading, text, "\n".join(members(value)) if inspect.isclass(value) else ""]


def page() -> str:
    parts = [OPENING.strip()]
    for package in PACKAGES:
        module = importlib.import_module(f"trevite.{package}")
        parts.append(f"## `trevite.{package}`")
        for name in module.__all__:
            parts += entry(name, getattr(module, name))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
