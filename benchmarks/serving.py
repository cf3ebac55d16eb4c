"""The CPU time of each way to meet an agent, at a small and a large table: lines, HTTP, export, the page.

python benchmarks/serving.py                 # all four
python benchmarks/serving.py table export

Kernels are compiled before anything is timed. Requests go to the apps within this process, so the figures
for HTTP and the page include a test client's time. `bots.py http` times a real server.
"""

import argparse
import functools
import io
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from fastapi.testclient import TestClient

from trevite import agents
from trevite.agents.loading import open_agent
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.serve.bots.api import bot_app
from trevite.serve.bots.lines import answer_lines
from trevite.serve.export.folder import export
from trevite.serve.positions import real_positions
from trevite.serve.table.app import table_app
from trevite.serve.table.menu import Menu

GAMES = ("stop", "giardino_fiorito", "manaccia")
SIZES = (3, 27)
VIEWS = 200


def cpu_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


@functools.cache
def views_of(spec: Spec) -> list[Json]:
    return [sample.view for sample in real_positions(spec, VIEWS)]


def time_lines(spec: Spec) -> dict[str, float]:
    """Milliseconds for one line on standard input."""
    figures = {}
    for name in ("expert", "pretrained") if spec.game.simultaneous else ("expert", "pretrained", "search"):
        roster = {name: agents.load(name)}
        lines = [json.dumps(view).encode() for view in views_of(spec)[:: 10 if name == "search" else 1]]
        answer_lines(roster, io.BytesIO(lines.pop()), io.StringIO())
        answer_all = functools.partial(answer_lines, roster, io.BytesIO(b"\n".join(lines)), io.StringIO())
        figures[name] = cpu_ms(answer_all) / len(lines)
    return figures


def time_http(spec: Spec) -> dict[str, float]:
    """Milliseconds for one view, sent alone and in a list."""
    views = views_of(spec)
    with TestClient(bot_app({"pretrained": agents.load("pretrained")})) as client:

        def post(body: object) -> None:
            client.post("/v1/move", json=body).raise_for_status()

        post(views[0])
        return {
            "alone": cpu_ms(lambda: [post(view) for view in views]) / len(views),
            "in a list": cpu_ms(lambda: post(views)) / len(views),
        }


def time_export(spec: Spec) -> dict[str, float]:
    """Milliseconds to export `pretrained`."""
    views_of(spec)
    figures = {}
    for form in "js", "onnx":
        with tempfile.TemporaryDirectory() as folder:
            figures[form] = cpu_ms(
                functools.partial(export, open_agent("pretrained"), spec, Path(folder), form)
            )
    return figures


def time_table(spec: Spec) -> dict[str, float]:
    """Milliseconds for each request of the page. The first game only warms up."""
    with TestClient(table_app(Menu(seed=0)), base_url="http://127.0.0.1") as client:
        play_one_game(client, spec)
        return play_one_game(client, spec)


def play_one_game(client: TestClient, spec: Spec) -> dict[str, float]:
    """The mean time of each kind of request. Once the person is out, the game is skipped to its end."""
    times: dict[str, list[float]] = {}

    def request(title: str, method: str, path: str, body: Json | None = None) -> Json:
        start = time.process_time()
        answer: Json = {"progress": None}
        while "progress" in answer:
            answer = client.request(method, f"/api/{path}", json=body).raise_for_status().json()
        times.setdefault(title, []).append(1000 * (time.process_time() - start))
        return answer

    order = {"game": spec.game.name, "players": spec.players}
    table = "tables/" + request("deal", "POST", "tables", order)["key"]
    update = request("move", "POST", f"{table}/advance")
    while not update["over"]:
        if prompt := update["prompt"]:
            if prompt["choices"] and len(times.get("chances", ())) < 3:
                request("chances", "GET", f"{table}/chances")
            update = request("move", "POST", f"{table}/answer", answer_to(prompt))
        elif update["scenes"][-1]["places"][0]["playing"]:
            update = request("move", "POST", f"{table}/advance")
        else:
            update = request("skip", "POST", f"{table}/skip")
    request("coach", "GET", f"{table}/coach")
    rerun = "tables/" + request("open the replay", "POST", f"{table}/watch")["key"]
    request("60 scenes of it", "POST", f"{rerun}/advance")
    return {title: sum(values) / len(values) for title, values in times.items()}


def answer_to(prompt: Json) -> Json:
    """The first legal choice, or a quick slap on a match."""
    if prompt["choices"]:
        return {"action": next(choice["action"] for choice in prompt["choices"] if choice["legal"])}
    middle = prompt["scene"]["middle"]
    return {"slap_ms": 300} if middle["card"][:-1] == middle["heading"] else {}


PARTS = {"lines": time_lines, "http": time_http, "export": time_export, "table": time_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}.")
    parser.add_argument("--players", type=int, nargs="+", default=SIZES)
    options = parser.parse_args()
    for part in options.parts or PARTS:
        print(f"{part}: {PARTS[part].__doc__}")
        for spec in (Spec.of(game, players) for game in GAMES for players in options.players):
            figures = [f"{title} {ms:.2f}" for title, ms in PARTS[part](spec).items()]
            print(f"  {spec!s:<30}", *figures, sep="  ", flush=True)


if __name__ == "__main__":
    main()
