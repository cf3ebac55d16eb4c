"""`trevite bench`: the speed of each part on this machine."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trevite.cli.options import AsJson

if TYPE_CHECKING:
    from trevite.envs.spec import Spec

PARTS = ["batch", "aec", "parallel", "eval", "train"]
SIZES = [4, 30]
MOST_SECONDS, MOST_REPEATS = 600, 100


def command(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}. Default: all.")
    ] = None,
    game: Annotated[list[str] | None, typer.Option(help="A game; repeatable. Default: all.")] = None,
    players: Annotated[
        list[int] | None, typer.Option(help="A table size; repeatable. Default: 4 and 30.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The length of each trial.")] = 0.5,
    repeats: Annotated[int, typer.Option(help="Trials of each part. The median is printed.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Measure the speed of the engine, its interfaces, evaluation and training, on one thread."""
    from threadpoolctl import threadpool_limits

    from trevite.common.errors import FieldError, InputError, brief, suggest, whole_number
    from trevite.envs.registry import games
    from trevite.envs.spec import Spec

    for part in parts or []:
        if part not in PARTS:
            raise InputError(f"unknown part {brief(part)}; {suggest(part, PARTS)}")
    if not 0 < seconds <= MOST_SECONDS:
        raise FieldError("seconds", f"must be above 0 and at most {MOST_SECONDS}, not {seconds}")
    whole_number("repeats", repeats, 1, MOST_REPEATS)
    specs = [
        Spec.of(name, size) for name in game or [each.id for each in games()] for size in players or SIZES
    ]
    if set(parts or []) == {"train"} and not any(spec.game.has_decisions for spec in specs):
        raise InputError(f"{specs[0].game.title} has no decisions, so there is no training to time")
    with threadpool_limits(1):
        rows = _measure(specs, parts or PARTS, seconds, repeats)
        if as_json:
            print(json.dumps({"results": list(rows)}))
            return
        print(f"{'game':<18}{'players':>7}  {'part':<9}{'median':>12}  {'a second':<10} range", flush=True)
        for row in rows:
            line = "{game:<18}{players:>7}  {part:<9}{median:>12,.0f}  {unit:<10} {low:,.0f} to {high:,.0f}"
            print(line.format_map(row), flush=True)


def _measure(specs: "list[Spec]", parts: list[str], seconds: float, repeats: int) -> Iterator[dict[str, Any]]:
    from trevite.arena import bench

    makers = {
        "batch": bench.batch_trial,
        "aec": bench.aec_trial,
        "parallel": bench.parallel_trial,
        "eval": bench.evaluation_trial,
    }
    if "train" in parts:
        from trevite.train.bench import training_trial

        makers["train"] = training_trial
    for spec in specs:
        for part in parts:
            if part == "train" and not spec.game.has_decisions:
                continue
            [figure] = bench.side_by_side([makers[part](spec.game, spec.players)], seconds, repeats)
            unit = "games" if part == "eval" else "decisions" if spec.game.has_decisions else "cards"
            yield {
                "game": spec.game.name,
                "players": spec.players,
                "part": part,
                "unit": unit,
                **vars(figure),
            }
