"""Arguments that several commands take."""

import contextlib
import inspect
import os
import signal
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args, get_origin

import typer

AGENTS = (
    "random, casual, expert, pretrained, solved, search, a run folder, an agent file, py:module:name, "
    "sb3:FILE or chat:MODEL"
)

AgentName = Annotated[
    str,
    typer.Argument(
        metavar="AGENT", help=f"One of: {AGENTS}. Add @1 to @4 for a lower level.", show_default=False
    ),
]
Game = Annotated[str | None, typer.Option(help="The game. A run folder or agent file supplies its own.")]
Players = Annotated[int | None, typer.Option(help="Seats at the table. Default: the agent's own, or 4.")]
Rules = Annotated[
    list[str] | None, typer.Option("--rule", metavar="KEY=VALUE", help="A rule option; repeatable.")
]
Extrapolate = Annotated[
    bool, typer.Option("--extrapolate", help="Let a network play a larger table than it was trained at.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
FreshSeed = Annotated[
    int | None, typer.Option(help="Fixes the moves sampled. Default: a new seed each time.")
]
Workers = Annotated[int, typer.Option(help="Processes on this machine. More than one needs the sweep extra.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Let the config name code: an algorithm, a network or agents.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config, as in ppo.n_epochs=2."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, alone on standard output.")]
Report = Iterator[dict[str, Any] | str]  # a command that yields both gets --json, which picks the dict
WHOLE_NUMBER_TYPES = (int, int | None, list[int], list[int] | None)


def parse_whole_number(typed: str | int) -> int:
    """A whole number as a config takes it: `1000000`, `1_000_000`, `1e6` or `2.5e3`."""
    with contextlib.suppress(ValueError):
        return int(typed)
    from trevite.common.validation import HOW_TO_WRITE
    from trevite.train.config.yaml_values import read_whole_number

    number = read_whole_number(str(typed))
    if number is None:
        raise typer.BadParameter(f"must be a whole number, not {str(typed)[:40]!r}; {HOW_TO_WRITE}, or 2e4")
    return number


def use_config_numbers(command: Callable[..., object]) -> None:
    """Make each integer option of `command` read its value by `parse_whole_number`."""
    for parameter in inspect.signature(command).parameters.values():
        if get_origin(parameter.annotation) is Annotated:
            kind, option = get_args(parameter.annotation)
            if kind in WHOLE_NUMBER_TYPES:
                option.parser = parse_whole_number
                option.metavar = option.metavar or "<int>"


def rules_from(pairs: list[str] | None, flag: str = "--rule") -> dict[str, Any] | None:
    """The values of `--rule` or `--set`, read as in a config."""
    if not pairs:
        return None
    from trevite.train.config.document import read_assignments

    return read_assignments(pairs, flag)


@contextlib.contextmanager
def ending_on_ctrl_c(status: int) -> Iterator[None]:
    """For a command with nothing to save. A compiler or an import would print a `KeyboardInterrupt`."""
    earlier = signal.signal(signal.SIGINT, lambda *_: os._exit(status))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
