"""`trevite serve`."""

from typing import Annotated

import typer

from trevite.cli.options import Extrapolate, FreshSeed, Game, Players, Rules, ending_on_ctrl_c, rules_from
from trevite.common.progress import doing

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[AGENT]...",
        help="Each as AGENT or LABEL=AGENT. The first is the default. With none, expert.",
    ),
]
Token = Annotated[
    str | None, typer.Option(envvar="TREVITE_TOKEN", help="The bearer token that requests need.")
]
Origins = Annotated[
    list[str] | None,
    typer.Option(metavar="ORIGIN", help="Let browser pages from this origin call; repeatable."),
]


@ending_on_ctrl_c(0)
def command(
    agents: Names = None,
    host: Annotated[str, typer.Option(help="Any address beyond this machine needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.")] = 8000,
    token: Token = None,
    cors: Origins = None,
    game: Game = None,
    players: Players = None,
    rule: Rules = None,
    seed: FreshSeed = None,
    extrapolate: Extrapolate = False,
) -> None:
    """Serve agents over HTTP: POST a view to /v1/move, and get a move."""
    from trevite.common.errors import need_extra

    need_extra("serve", "fastapi", "fastapi_offline", "uvicorn")
    with doing("Loading the agents"):
        from trevite.serve import web
        from trevite.serve.bots.access import check_token
        from trevite.serve.bots.api import bot_app
        from trevite.serve.bots.roster import load_roster

        check_token(host, token)
        roster = load_roster(agents or ["expert"], game, players, rules_from(rule), seed, extrapolate)
        app = bot_app(roster, token=token, origins=cors or ())
    with web.listen(host, port) as listener:
        print(f"Serving {', '.join(roster)} on {web.url_of(listener)} (see /docs; Ctrl-C stops)", flush=True)
        web.server_for(app).run([listener])
