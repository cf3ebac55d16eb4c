"""`trevite replay`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import Extrapolate, Game, Players, Rules, rules_from

File = Annotated[
    Path, typer.Argument(help="The replay to read, or with --record to write.", show_default=False)
]
Record = Annotated[
    list[str] | None,
    typer.Option(
        metavar="AGENT", help="Play a new game. Repeat for seats 0, 1, ...; the last fills the table."
    ),
]
Seed = Annotated[int | None, typer.Option(help="Of the game to record. Default: 0.")]
Seat = Annotated[int | None, typer.Option(help="Show only what this seat saw. Default: everything.")]
Gif = Annotated[Path | None, typer.Option(help="Write an animation here, instead of printing the game.")]
Frames = Annotated[int, typer.Option(help="The most frames in the GIF: a longer game is sampled evenly.")]
Milliseconds = Annotated[int, typer.Option(help="How long each frame of the GIF is shown.")]


def command(
    file: File,
    record: Record = None,
    game: Game = None,
    players: Players = None,
    rule: Rules = None,
    seed: Seed = None,
    extrapolate: Extrapolate = False,
    seat: Seat = None,
    gif: Gif = None,
    frames: Frames = 120,
    milliseconds: Milliseconds = 700,
) -> Iterator[object]:
    """Print a replay as text or draw it as a GIF; with --record, first play it between agents."""
    from trevite.common.errors import InputError
    from trevite.envs.drawing.gif import check_pace, write_gif
    from trevite.envs.drawing.story import check_viewer, story
    from trevite.envs.replay import read_replay

    check_pace(frames, milliseconds)
    if gif is not None and (gif.suffix.lower() != ".gif" or gif.resolve() == file.resolve()):
        raise InputError(f"--gif needs a file of its own whose name ends in .gif, not {gif}")
    if record:
        from trevite.arena.recording import record_game

        if file.exists():
            raise InputError(f"{file} exists already: record to a new file, or leave out --record to read it")
        replay = record_game(
            record, game, players, rules_from(rule), seed or 0, allow_code=True, extrapolate=extrapolate
        )
        check_viewer(replay, seat)
        replay.save(file)
    elif extrapolate or any(option is not None for option in (game, players, rule, seed)):
        raise InputError(
            "--game, --players, --rule, --seed and --extrapolate go with --record: "
            "a replay holds its own game"
        )
    else:
        replay = read_replay(file)
    if gif is None:
        yield from story(replay, seat)
    else:
        yield f"Wrote {write_gif(replay, gif, seat, frames, milliseconds)} frames to {gif}"
