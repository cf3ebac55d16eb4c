"""How quickly a bot answers: `move` in Node, and `trevite serve` under load on 127.0.0.1.

python benchmarks/bots.py js
python benchmarks/bots.py http --seconds 60 --clients 16
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from trevite.agents.loading import open_agent
from trevite.common.types import Json
from trevite.envs.registry import games
from trevite.envs.spec import Spec
from trevite.serve.export.folder import export
from trevite.serve.positions import real_positions

HOST = "127.0.0.1"
SPECS = [Spec.of(game.id, players) for game in games() if game.has_decisions for players in (4, 30)]
WARM_UP_SECONDS = 3
MEMORY_READINGS = 6


def views_of(spec: Spec, count: int) -> list[Json]:
    return [sample.view for sample in real_positions(spec, count)]


IN_NODE = """
import { readFileSync } from "node:fs";
import { move } from "./bot.mjs";
const views = JSON.parse(readFileSync(0));
const passes = Array.from({ length: 25 }, () => {
  const start = process.cpuUsage();
  for (const view of views) move(view);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000 / views.length;
});
console.log(JSON.stringify(passes));
"""


def time_modules(name: str) -> None:
    print("CPU milliseconds for one move in Node: the median of 25 passes over 400 real views")
    for spec in SPECS:
        with tempfile.TemporaryDirectory() as folder:
            export(open_agent(name), spec, Path(folder), "js")
            command = ["node", "--input-type=module", "--eval", IN_NODE]
            views = json.dumps(views_of(spec, 400))
            passes = json.loads(subprocess.check_output(command, cwd=folder, input=views, text=True))
            size = Path(folder, "bot.mjs").stat().st_size
        print(f"{spec!s:<30}  {statistics.median(passes):.3f}  bot.mjs is {size / 1000:.0f} kB")


@dataclass
class Responses:
    seconds: list[float] = field(default_factory=list)  # for each request answered
    errors: int = 0


async def client(port: int, requests: list[bytes], until: float, responses: Responses) -> None:
    """One request at a time on one connection. An HTTP library would cost more CPU than the server does."""
    reader, writer = await asyncio.open_connection(HOST, port)
    for request in itertools.cycle(requests):
        if (start := time.perf_counter()) >= until:
            break
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        if head.startswith(b"HTTP/1.1 200") and "move" in json.loads(body):
            responses.seconds.append(time.perf_counter() - start)
        else:
            responses.errors += 1
    writer.close()


async def load(port: int, requests: list[bytes], clients: int, seconds: float) -> Responses:
    responses = Responses()
    until = time.perf_counter() + seconds
    work = asyncio.gather(
        *(client(port, requests[index::clients], until, responses) for index in range(clients))
    )
    await asyncio.wait_for(work, seconds + 60)
    return responses


def time_server(name: str, clients: int, seconds: float) -> None:
    """Start `trevite serve` on a free port, warm it up, and report on it under load."""
    bodies = [json.dumps(view) for spec in SPECS for view in views_of(spec, 250)]
    head = f"POST /v1/move HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nContent-Length: "
    requests = [f"{head}{len(body)}\r\n\r\n{body}".encode() for body in bodies]
    random.Random(0).shuffle(requests)
    command = [sys.executable, "-m", "trevite", "serve", name, "--host", HOST, "--port", "0"]
    environment = {key: value for key, value in os.environ.items() if key != "TREVITE_TOKEN"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout is not None
            port = int(re.findall(rf"{HOST}:(\d+)", process.stdout.readline())[0])
            asyncio.run(load(port, requests, clients, WARM_UP_SECONDS))
            report(psutil.Process(process.pid), port, requests, clients, seconds)
        finally:
            process.terminate()


def report(server: psutil.Process, port: int, requests: list[bytes], clients: int, seconds: float) -> None:
    """Put the server under load, and print its throughput, latency, CPU time and memory."""
    memory = [server.memory_info().rss]
    loads = [os.getloadavg()[0]]
    parts = []
    cpu_before = sum(server.cpu_times()[:2])
    start = time.perf_counter()
    for _ in range(MEMORY_READINGS):
        parts.append(asyncio.run(load(port, requests, clients, seconds / MEMORY_READINGS)))
        memory.append(server.memory_info().rss)
        loads.append(os.getloadavg()[0])
    cpu = sum(server.cpu_times()[:2]) - cpu_before
    wall = time.perf_counter() - start
    waits = [wait for responses in parts for wait in responses.seconds]
    errors = sum(responses.errors for responses in parts)
    percentiles = statistics.quantiles(waits, n=100)
    slowest = min(len(responses.seconds) for responses in parts) * MEMORY_READINGS / seconds
    print(f"{len(waits):,} answers to {clients} clients in {wall:.0f} s, and {errors} errors")
    print(f"{len(waits) / wall:,.0f} a second; {slowest:,.0f} in the slowest of {MEMORY_READINGS} parts")
    print(f"latency: median {1000 * percentiles[49]:.1f} ms, 99th percentile {1000 * percentiles[98]:.1f} ms")
    print(f"server CPU: {1000 * cpu / len(waits):.2f} ms a request, {cpu / wall:.0%} of a core")
    print("server memory in MB:", *(f"{size / 1e6:.1f}" for size in memory))
    print(
        f"load average on {os.cpu_count()} cores, this benchmark included:",
        *(f"{average:.1f}" for average in loads),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["js", "http"], help="Default: both.")
    parser.add_argument("--agent", default="pretrained")
    parser.add_argument("--clients", type=int, default=16, choices=range(1, 65), metavar="1..64")
    parser.add_argument("--seconds", type=int, default=60, choices=range(1, 601), metavar="1..600")
    options = parser.parse_args()
    if options.part in (None, "js"):
        time_modules(options.agent)
    if options.part in (None, "http"):
        time_server(options.agent, options.clients, options.seconds)


if __name__ == "__main__":
    main()
