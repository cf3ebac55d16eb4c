"""`trevite play`."""

import contextlib
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trevite.cli.options import AGENTS, Extrapolate, Players, Rules, rules_from
from trevite.common.progress import doing

if TYPE_CHECKING:
    from trevite.serve.table.menu import Menu

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[AGENT]...", help=f"More bots to offer; the first plays. Each one of: {AGENTS}."),
]
Hints = Annotated[
    str | None, typer.Option(metavar="AGENT", help="Who gives hints. Default: the bots' agent, at its best.")
]
Level = Annotated[
    int | None, typer.Option(help="The bots' strength, from 1 to 5. Default: 5, or in Manaccia 2.")
]
Pace = Annotated[float, typer.Option(min=0, max=10, help="With --terminal, the seconds that a call takes.")]


def command(
    agents: Names = None,
    game: Annotated[str | None, typer.Option(help="Default: the first agent's own, or stop.")] = None,
    players: Players = None,
    rule: Rules = None,
    level: Level = None,
    hints: Hints = None,
    extrapolate: Extrapolate = False,
    seed: Annotated[int | None, typer.Option(help="Fixes the deals. Default: a new seed each time.")] = None,
    replay: Annotated[Path | None, typer.Option(help="Step through this replay in the browser.")] = None,
    port: Annotated[int, typer.Option(help="On 127.0.0.1. 0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    terminal: Annotated[bool, typer.Option("--terminal", help="Play here: any game but Manaccia.")] = False,
    pace: Pace = 0.5,
    save: Annotated[Path | None, typer.Option(help="With --terminal, write the game's replay here.")] = None,
) -> None:
    """Play against bots, at a table in the browser or in the terminal."""
    from trevite.common.errors import InputError, need_extra

    if terminal and replay:
        raise InputError("--replay opens in the browser; in a terminal, use trevite replay")
    if save and not terminal:
        raise InputError("--save goes with --terminal; the browser offers the replay when a game ends")
    if save and save.exists():
        raise InputError(f"{save} exists: choose another --save")
    if not terminal:
        need_extra("serve", "fastapi", "uvicorn")
    with doing("Getting the agents ready"):
        from trevite.serve.table.menu import Menu

        menu = Menu(agents or (), hints, game, players, rules_from(rule), seed, level, extrapolate)
    if terminal:
        from trevite.serve.table.terminal import play_in_terminal

        match = play_in_terminal(menu, pace)
        if save:
            match.record().save(save)
    else:
        _play_in_browser(menu, replay, port, browser)


def _play_in_browser(menu: "Menu", replay: Path | None, port: int, browser: bool) -> None:
    with doing("Starting the server"):
        import webbrowser

        from trevite.envs.replay import read_replay
        from trevite.serve import web
        from trevite.serve.table.app import table_app

        app = table_app(menu, read_replay(replay) if replay else None)
    with web.listen(web.LOOPBACK, port) as listener, contextlib.suppress(KeyboardInterrupt):
        url = web.url_of(listener)
        print(f"The table is at {url} (Ctrl-C stops)", flush=True)
        threading.Thread(target=menu.warm_up, daemon=True).start()  # while the person chooses a game
        if browser:  # some browsers hold the call until they close
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        web.server_for(app).run([listener])
