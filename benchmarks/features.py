"""Times each feature through each interface, at a small and a large table, and prints a Markdown table.

python benchmarks/features.py                        # every row
python benchmarks/features.py review "HTTP.*search"  # the rows that match any of these patterns
python benchmarks/features.py "table.*stop" --players 10 30

A command is a whole process, which has compiled kernels, and no solution or game tree from an earlier run.
A call in Python follows a smaller one at the same table. For HTTP and `trevite bot`, the CPU time is that of
the answering process. The browser table's app runs in this process, so its figures include a test client's.
"""

import argparse
import collections
import copy
import functools
import json
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import platformdirs

# Kernels are kept in one folder, so that a change to it shows that something was compiled.
os.environ.setdefault("NUMBA_CACHE_DIR", platformdirs.user_cache_dir("trevite-benchmark"))

from fastapi.testclient import TestClient
from stopwatch import Command, Timing, running, time_call

from trevite import agents, arena, envs
from trevite.agents import exact, search
from trevite.arena import bench
from trevite.arena.charts import chart_text
from trevite.arena.recording import record_game
from trevite.arena.tournament import run_tournament
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.serve.positions import real_positions
from trevite.serve.table.app import table_app
from trevite.serve.table.menu import Menu
from trevite.testing import check_game

STOP = "stop"
GIARDINO = "giardino_fiorito"
MANACCIA = "manaccia"
SIZES = {STOP: (5, 27), GIARDINO: (5, 17), MANACCIA: (7, 51)}
EXACT_SIZES = (2, 3)
FEW_SEATS = (3, 7)  # for work that plays many games of Manaccia, whose length grows with the table
TRIAL_SECONDS = 0.2
VECTOR_TABLES = 300
TABLE_GAMES = 2

Timings = dict[str, Timing]  # by the work that was timed, such as "200 games" or "a move"
Measure = Callable[[Spec], Timings]


class Case(NamedTuple):
    """One feature through one interface. It gives a row for each piece of work that it times."""

    feature: str
    interface: str
    game: str
    measure: Measure
    sizes: tuple[int, int] | None = None  # by default those of the game


# Stepping an environment


def stepping(make_trial: Callable[..., bench.Trial], unit: str = "1,000 decisions") -> Measure:
    """From a trial that returns a rate by the wall clock."""

    def measure(spec: Spec) -> Timings:
        trial = make_trial(spec.game, spec.players)
        trial(0)
        rates = []
        whole = time_call(lambda: rates.append(trial(TRIAL_SECONDS)))
        return {unit: whole.per(whole.wall * rates[0] / 1000)}

    return measure


def step_gym_env(spec: Spec) -> Timings:
    env = envs.gym_env(spec.game.id, spec.players, opponents="pretrained")
    env.reset(seed=0)

    def step(steps: int) -> None:
        for _ in range(steps):
            _, _, terminated, truncated, _ = env.step(env.action_masks().argmax())
            if terminated or truncated:
                env.reset()

    step(100)
    return {"1,000 steps": time_call(lambda: step(1000))}


def step_vector_env(spec: Spec) -> Timings:
    env = envs.vector_env(spec.game.id, VECTOR_TABLES, spec.players, opponents="pretrained")
    _, info = env.reset(seed=0)

    def step(steps: int) -> None:
        nonlocal info
        for _ in range(steps):
            *_, info = env.step(info["action_mask"].argmax(axis=1))

    step(5)
    return {"1,000 steps": time_call(lambda: step(30)).per(30 * VECTOR_TABLES / 1000)}


def step_text_env(spec: Spec) -> Timings:
    """Each step writes a prompt, reads a reply and gives its regret."""
    env = envs.text_env(spec.game.id, spec.players)
    expert = agents.load("expert")
    env.reset(seed=0)

    def step(steps: int) -> None:
        for _ in range(steps):
            env.prompt()
            done, _ = env.step(f"[{expert.move(env.view(), seed=0)['move']}]")
            if done:
                env.reset()

    step(1)
    return {"a step": time_call(lambda: step(10)).per(10)}


def copy_env(spec: Spec) -> Timings:
    """As a search over copies of an environment would."""
    env = envs.env(spec.game.id, spec.players)
    env.reset(seed=0)
    env.last()
    return {
        "a copy, and a look at it": time_call(lambda: [copy.deepcopy(env).last() for _ in range(100)]).per(
            100
        )
    }


def render_frames(spec: Spec) -> Timings:
    env = envs.env(spec.game.id, spec.players, render_mode="rgb_array")
    env.reset(seed=0)
    env.render()
    return {"a frame": time_call(lambda: [env.render() for _ in range(5)]).per(5)}


# Whole commands, and the functions behind them


def command(arguments: str, work: str) -> Measure:
    """`arguments` may hold `{game}` and `{players}`. Otherwise the options for those are added."""
    if "{" not in arguments:
        arguments += " --game {game} --players {players}"

    def measure(spec: Spec) -> Timings:
        with running(arguments.format(game=spec.game.name, players=spec.players)) as started:
            return {work: started.finish()}

    return measure


def call(function: Callable[..., object], work: str = "", **amount: int) -> Measure:
    """`function` takes a table, a seed, and the keyword of `amount`, such as `games=200`."""

    def measure(spec: Spec) -> Timings:
        function(spec, seed=1, **{name: max(number // 50, 1) for name, number in amount.items()})
        return {work or in_words(amount): time_call(lambda: function(spec, seed=0, **amount))}

    return measure


def in_words(amount: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in amount.items())


def both(
    feature: str,
    game: str,
    arguments: str,
    function: Callable[..., object],
    sizes: tuple[int, int] | None = None,
    **amount: int,
) -> Iterator[Case]:
    """The same work by a command and in Python."""
    options = "".join(f" --{name} {number}" for name, number in amount.items())
    work = in_words(amount) or "a table"
    yield Case(feature, "command", game, command(arguments + options, work), sizes)
    yield Case(feature, "Python", game, call(function, work, **amount), sizes)


def at_table(function: Callable[..., object], *arguments: object, **options: object) -> Callable[..., object]:
    """For a function that takes its table as `game` and `players`."""
    return lambda spec, **more: function(
        *arguments, game=spec.game.name, players=spec.players, **options, **more
    )


def loaded(name: str, spec: Spec) -> agents.Agent:
    return agents.load(name, spec.game.id, spec.players)


def exploit_exactly(spec: Spec, seed: int) -> None:
    exact.exploit(loaded("pretrained", spec), spec)


def exploit_by_search(spec: Spec, seed: int, games: int) -> None:
    arena.exploit_by_search(loaded("expert", spec), games=games, seed=seed)


def solve(spec: Spec, seed: int) -> None:
    exact.solve(spec)


def chart(spec: Spec, seed: int) -> None:
    chart_text(loaded("pretrained", spec), spec)


def estimate(spec: Spec, seed: int, samples: int) -> None:
    views = views_of(spec)
    search.estimate(views[len(views) // 4], samples=samples, seed=seed)


def dataset(spec: Spec, seed: int, positions: int) -> None:
    from trevite.train import llm

    llm.dataset(spec.game.id, spec.players, positions=positions, seed=seed)


SHORT_RUN = {"steps": 300_000, "evaluation.games": 200, "evaluation.point_games": 100}


def train(spec: Spec, seed: int, steps: int) -> None:
    from trevite.train import train

    overrides = SHORT_RUN | {"players": spec.players, "seed": seed, "steps": steps}
    with tempfile.TemporaryDirectory() as folder:
        train(spec.game.name, folder, overrides=overrides, progress=False)


def as_options(overrides: Json) -> str:
    return " ".join(f"--set {key}={value}" for key, value in overrides.items())


def sweep(spec: Spec) -> Timings:
    config = {"game": spec.game.name, "players": spec.players, "steps": 100_000}
    config["evaluation"] = {"against": ["expert"], "games": 200, "point_games": 100}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sweep.yaml")
        path.write_text(json.dumps({"config": config, "seeds": 3}))
        with running(f"sweep {path}") as started:
            return {"3 trials of 100,000 steps": started.finish()}


# Bots


@functools.cache
def views_of(spec: Spec) -> list[Json]:
    return [sample.view for sample in real_positions(spec, 200)]


def questions_for(name: str, spec: Spec) -> list[Json]:
    return views_of(spec)[:: 10 if name == "search" else 1]


def time_answers(
    answer: Callable[[Json], object], views: list[Json], cpu_clock: Callable[[], float] = time.process_time
) -> Timing:
    """The mean over all views but the last, which warms up."""
    *timed_views, last = views
    answer(last)
    return time_call(lambda: [answer(view) for view in timed_views], cpu_clock).per(len(timed_views))


def move_in_python(name: str, spec: Spec) -> Timings:
    return {"a move": time_answers(loaded(name, spec).move, questions_for(name, spec))}


def move_by_lines(name: str, spec: Spec) -> Timings:
    views = questions_for(name, spec)
    with running(f"bot {name} --game {spec.game.name} --players {spec.players}") as bot:

        def answer(view: Json) -> None:
            if "move" not in json.loads(reply := bot.ask(json.dumps(view))):
                raise RuntimeError(f"the bot answered {reply}")

        answer(views[-1])
        start = bot.timing_so_far()
        return {"the start, to the first move": start, "a move": time_answers(answer, views, bot.cpu_so_far)}


def address_of(server: Command) -> str:
    """Wait until the server listens."""
    return re.findall(r"http://\S+", server.read_line())[0]


def move_by_http(name: str, spec: Spec) -> Timings:
    views = questions_for(name, spec)
    arguments = f"serve {name} --port 0 --game {spec.game.name} --players {spec.players}"
    with running(arguments) as server, httpx.Client(base_url=address_of(server), timeout=None) as client:

        def post(body: object) -> None:
            client.post("/v1/move", json=body).raise_for_status()

        post(views[-1])
        timings = {"the start, to the first move": server.timing_so_far()}
        timings["a move"] = time_answers(post, views, server.cpu_so_far)
        if name != "search":  # which would remember these views
            in_a_list = time_call(lambda: post(5 * views), server.cpu_so_far)
            timings["a move in a list"] = in_a_list.per(5 * len(views))
        return timings


def start_server(arguments: str) -> Measure:
    """`arguments` may hold `{players}`."""

    def measure(spec: Spec) -> Timings:
        with running(f"{arguments.format(players=spec.players)} --port 0") as server:
            address_of(server)
            return {"the start": server.timing_so_far()}

    return measure


# The browser table


def play_at_the_table(spec: Spec) -> Timings:
    """The mean time of each kind of request. The first game only warms up."""
    requests: dict[str, list[Timing]] = collections.defaultdict(list)
    with TestClient(table_app(Menu(seed=0)), base_url="http://127.0.0.1") as client:
        play_one_game(client, spec, requests)
        requests.clear()
        for _ in range(TABLE_GAMES):
            play_one_game(client, spec, requests)
    return {
        work: Timing(statistics.mean(one.wall for one in timed), statistics.mean(one.cpu for one in timed))
        for work, timed in requests.items()
    }


def play_one_game(client: TestClient, spec: Spec, requests: dict[str, list[Timing]]) -> None:
    """Adds the time of each request to `requests`. Once the person is out, the game is skipped to its end."""

    def request(work: str, method: str, path: str, body: Json | None = None) -> Json:
        answer: Json = {"progress": None}

        def wait_for_answer() -> None:
            nonlocal answer
            while "progress" in answer:
                answer = client.request(method, f"/api/{path}", json=body).raise_for_status().json()

        requests[work].append(time_call(wait_for_answer))
        return answer

    order = {"game": spec.game.name, "players": spec.players}
    table = "tables/" + request("a new game", "POST", "tables", order)["key"]
    update = request("a move", "POST", f"{table}/advance")
    has_asked_for_hint = False
    while not update["over"]:
        if prompt := update["prompt"]:
            if prompt["choices"] and not has_asked_for_hint:
                request("a hint", "GET", f"{table}/chances")
                has_asked_for_hint = True
            update = request("a move", "POST", f"{table}/answer", answer_to(prompt))
        elif update["scenes"][-1]["places"][0]["playing"]:
            update = request("a move", "POST", f"{table}/advance")
        else:
            update = request("a skip to the end", "POST", f"{table}/skip")
    if not spec.game.simultaneous:
        request("the coach", "GET", f"{table}/coach")
    request("opening the replay", "POST", f"{table}/watch")


def answer_to(prompt: Json) -> Json:
    """The first legal choice, or a quick slap on a match."""
    if prompt["choices"]:
        return {"action": next(choice["action"] for choice in prompt["choices"] if choice["legal"])}
    middle = prompt["scene"]["middle"]
    return {"slap_ms": 300} if middle["card"][:-1] == middle["heading"] else {}


# What is timed


def environment_cases() -> Iterator[Case]:
    for game in SIZES:
        yield Case("`Batch`", "Python", game, stepping(bench.batch_trial))
        yield Case("`env`", "Python", game, stepping(bench.aec_trial))
        yield Case("`parallel_env`", "Python", game, stepping(bench.parallel_trial))
        yield Case("`gym_env` against `pretrained`", "Python", game, step_gym_env)
        yield Case("`vector_env` against `pretrained`", "Python", game, step_vector_env)
    for game in STOP, GIARDINO:
        yield Case("`text_env` with regret", "Python", game, step_text_env)
    yield Case("`deepcopy` of an `env`", "Python", STOP, copy_env)
    yield Case("`render`", "Python", STOP, render_frames)
    for game in SIZES:
        yield Case("`check_game`", "Python", game, call(at_table(check_game), "a game", games=1))


def evaluation_cases() -> Iterator[Case]:
    evaluate = functools.partial(at_table, arena.evaluate, "pretrained")
    for game, games in (STOP, 10_000), (GIARDINO, 50_000), (MANACCIA, 50):
        yield from both("eval", game, "eval pretrained", evaluate(), games=games)
    for game, games in (STOP, 5000), (GIARDINO, 20_000):
        yield from both("eval, paired", game, "eval pretrained --paired", evaluate(paired=True), games=games)
    names = ["casual", "expert", "pretrained"]
    tournament = at_table(run_tournament, names)
    arguments = f"tournament {' '.join(names)}"
    yield from both("tournament", STOP, arguments, tournament, games=500)
    yield Case("tournament", "command", MANACCIA, command(f"{arguments} --games 100", "100 games"), FEW_SEATS)


def analysis_cases() -> Iterator[Case]:
    review = at_table(arena.review, "pretrained")
    for game, games in (STOP, 20), (GIARDINO, 10):
        yield from both("review, exact", game, "review pretrained", review, EXACT_SIZES, games=200)
        yield from both("review, sampled", game, "review pretrained", review, games=games)
        yield from both("exploit, exact", game, "exploit pretrained", exploit_exactly, EXACT_SIZES)
        yield from both("exploit, by search", game, "exploit expert", exploit_by_search, games=10)
        yield from both("solve", game, "solve", solve, EXACT_SIZES)
        yield Case("`search.estimate`", "Python", game, call(estimate, samples=10_000))
        yield from both("dataset", game, "dataset", dataset, positions=30)
    for game in SIZES:
        yield from both("chart", game, "chart pretrained", chart)


def training_cases() -> Iterator[Case]:
    arguments = "train {game} --set players={players} " + as_options(SHORT_RUN)
    steps = SHORT_RUN["steps"]
    yield Case("train", "command", STOP, command(arguments, f"{steps:,} steps"))
    for game in STOP, GIARDINO:
        yield Case("train", "Python", game, call(train, steps=steps))
    yield Case("train", "command", MANACCIA, command(arguments, f"{steps:,} steps"), FEW_SEATS)
    yield Case("sweep", "command", STOP, sweep)


def serving_cases() -> Iterator[Case]:
    for name, games in ("pretrained", SIZES), ("search", (STOP, GIARDINO)):
        for game in games:
            yield Case(f"`{name}` as a bot", "Python", game, functools.partial(move_in_python, name))
            yield Case(f"`{name}` as a bot", "`trevite bot`", game, functools.partial(move_by_lines, name))
            yield Case(f"`{name}` as a bot", "HTTP", game, functools.partial(move_by_http, name))
    yield Case("serve, for all games and sizes", "command", STOP, start_server("serve"))
    yield Case("play", "command", STOP, start_server("play --no-browser --players {players}"))
    for game in SIZES:
        small, large = SIZES[game]
        yield Case("play", "table", game, play_at_the_table, (small, min(large, 27)))  # it seats up to 30
    for game in STOP, MANACCIA:
        yield Case("export", "command", game, command("export pretrained", "ONNX"))
        yield Case("export", "command", game, command("export pretrained --format js", "JavaScript"))
        record = "replay game.json --record pretrained"
        yield Case("replay", "command", game, command(record, "a game as text"))
        yield Case("replay", "command", game, command(f"{record} --gif game.gif", "a game as a GIF"))
        yield Case("replay", "Python", game, call(at_table(record_game, ["pretrained"]), "recording a game"))


def all_cases() -> list[Case]:
    groups = environment_cases, evaluation_cases, analysis_cases, training_cases, serving_cases
    return [case for group in groups for case in group()]


# The table of results


def kernels_changed() -> int:
    folder = Path(os.environ["NUMBA_CACHE_DIR"], "trevite")
    return folder.stat().st_mtime_ns if folder.exists() else 0


def measure_warm(case: Case, players: int) -> list[Timings]:
    """One run, or two if the first compiled anything."""
    spec = Spec.of(case.game, players)
    before = kernels_changed()
    runs = [case.measure(spec)]
    if kernels_changed() != before:
        runs.append(case.measure(spec))
    return runs


def duration(seconds: float) -> str:
    """To two figures."""
    number, unit = (seconds, "s") if seconds >= 0.1 else (1000 * seconds, "ms")
    return f"{np.format_float_positional(number, 2, fractional=False, trim='-')} {unit}"


def rows_of(case: Case, sizes: tuple[int, int]) -> Iterator[list[str]]:
    """The silences are the longest of any run, also of one that compiled."""
    runs = {players: measure_warm(case, players) for players in sizes}
    for work in dict.fromkeys(work for at_size in runs.values() for work in at_size[-1]):
        row = [case.feature, case.interface, Spec.of(case.game).game.title, work]
        for players in sizes:
            timing = runs[players][-1].get(work)
            row += [str(players), *((duration(timing.wall), duration(timing.cpu)) if timing else ("", ""))]
        timings = [run[work] for at_size in runs.values() for run in at_size if work in run]
        if timings[0].first_line is None:
            yield [*row, "", ""]
        else:
            first_line = max(timing.first_line for timing in timings)
            longest_silence = max(timing.longest_silence for timing in timings)
            yield [*row, f"{first_line:.1f} s", f"{longest_silence:.1f} s"]


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="Regular expressions for 'feature, interface, game'.")
    parser.add_argument("--players", type=int, nargs=2, help="The small and the large table, for every row.")
    options = parser.parse_args()
    pattern = re.compile("|".join(options.patterns), re.IGNORECASE)
    cases = [case for case in all_cases() if pattern.search(f"{case.feature}, {case.interface}, {case.game}")]
    if not cases:
        parser.error("no row matches")

    at_a_size = ["players", "wall", "CPU"]
    headings = [
        "feature",
        "interface",
        "game",
        "work",
        *at_a_size,
        *at_a_size,
        "first line",
        "longest silence",
    ]
    print_row(headings)
    print_row(["---"] * len(headings))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TREVITE_CACHE"] = folder
        for case in cases:
            for row in rows_of(case, options.players or case.sizes or SIZES[case.game]):
                print_row(row)


if __name__ == "__main__":
    main()
