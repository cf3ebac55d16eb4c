"""`trevite bench`: the speed of each part on this machine."""

import itertools
from typing import Annotated

import typer

from trevite.cli.options import Report

PARTS = ["batch", "aec", "parallel", "eval", "train"]
SIZES = [4, 30]
MAX_SECONDS = 600
MAX_REPEATS = 100
LINE = "{game:<18}{players:>7}  {part:<9}{median:>12,.0f}  {unit:<10} {low:,.0f} to {high:,.0f}"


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
) -> Report:
    """Measure the speed of the engine, its interfaces, evaluation and training, on one thread."""
    from threadpoolctl import threadpool_limits

    from trevite.arena import bench
    from trevite.common.errors import FieldError, InputError, brief, suggest, whole_number
    from trevite.envs.registry import games
    from trevite.envs.spec import Spec

    for part in parts or []:
        if part not in PARTS:
            raise InputError(f"unknown part {brief(part)}; {suggest(part, PARTS)}")
    if not 0 < seconds <= MAX_SECONDS:
        raise FieldError("seconds", f"must be above 0 and at most {MAX_SECONDS}, not {seconds}")
    whole_number("repeats", repeats, 1, MAX_REPEATS)
    specs = [
        Spec.of(name, size)
        for name in game or [offered.id for offered in games()]
        for size in players or SIZES
    ]
    if set(parts or []) == {"train"} and not any(spec.game.has_decisions for spec in specs):
        raise InputError(f"{specs[0].game.title} has no decisions, so there is no training to time")
    makers = dict(bench.TRIALS)
    if "train" in (parts or PARTS):
        from trevite.train.bench import training_trial

        makers["train"] = training_trial
    yield f"{'game':<18}{'players':>7}  {'part':<9}{'median':>12}  {'a second':<10} range"
    rows = []
    for spec, part in itertools.product(specs, parts or PARTS):
        if part == "train" and not spec.game.has_decisions:
            continue
        with threadpool_limits(1):
            [figure] = bench.side_by_side([makers[part](spec.game, spec.players)], seconds, repeats)
        unit = "games" if part == "eval" else "decisions" if spec.game.has_decisions else "cards"
        rows.append(dict(game=spec.game.name, players=spec.players, part=part, unit=unit, **vars(figure)))
        yield LINE.format_map(rows[-1])
    yield {"results": rows}
