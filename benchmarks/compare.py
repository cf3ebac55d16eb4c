"""Times trevite beside its baselines in one run. `make bench` sets it up; docs/speed.md has the method."""

import argparse
import contextlib
import itertools
import os
import sys
import tempfile
import time
from dataclasses import astuple

# These are read when NumPy and torch load, here and in every process started from here.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from outside import (
    at_once,
    baseline_trial,
    build_baseline,
    busy_machine,
    command_trial,
    one_cpu,
    peer_trial,
    run_trevite,
)

from trevite import envs
from trevite.arena.bench import TABLES, aec_trial, batch_trial, min_choices, side_by_side
from trevite.envs.registry import games
from trevite.envs.spec import Spec
from trevite.envs.stop import GAME as STOP

SIZES = (4, 30)
TRAINED = "stop", "giardino_fiorito", "manaccia"
SHARED_WORK = {
    f"{verb} {game}": unit for verb, unit in [("train", "decisions"), ("eval", "games")] for game in TRAINED
}
RELEASE_WORK = {f"train {game}": "decisions" for game in TRAINED}
RELEASE_WORK |= {f"eval {game}, pretrained-v1": "games" for game in TRAINED}
RELEASE_WORK |= {"gym_env stop against expert": "steps"}
RELEASE_WORK |= dict.fromkeys(["Player", "batch 4", "batch 30", "two threads", "aec"], "decisions")
RELEASE_WORK |= dict.fromkeys(["--help", "eval 4 games"], "commands")
COPIES = 100_000


def compare(title, trials, seconds, repeats, unit="decisions"):
    """Print the medians of `trials`, and the first as a multiple of each of the others."""
    print(f"\n{title}, in {unit} a second", flush=True)
    figures = side_by_side(list(trials.values()), seconds, repeats)
    for name, figure in zip(trials, figures, strict=True):
        ratio = "" if figure is figures[0] else f"  ratio {figures[0].median / figure.median:.2f}"
        decimals = 2 if figure.low < 100 else 0
        median, low, high = (f"{rate:,.{decimals}f}" for rate in astuple(figure))
        print(f"  {name:<34}{median:>12}  ({low} to {high}){ratio}", flush=True)
    return [figure.median for figure in figures]


def time_commands(commands, repeats):
    print("\nWhole commands, in seconds", flush=True)
    figures = side_by_side([command_trial(command) for command in commands], 0, repeats)
    for command, figure in zip(commands, figures, strict=True):
        print(
            f"  {figure.median:6.2f}  ({figure.low:.2f} to {figure.high:.2f})  trevite {command}", flush=True
        )


def against_c(options):
    """`Batch` beside the C program (-O3 -march=native, by CPU time), at the same tables and observations."""
    with tempfile.TemporaryDirectory() as folder:
        program = build_baseline(folder)
        for players in SIZES:
            size = Spec.of(STOP.id, players).size
            trials = {
                "Batch": batch_trial(STOP, players),
                "C": baseline_trial(program, players, TABLES, size),
            }
            compare(
                f"Stop, {players} players, {size} floats observed", trials, options.seconds, options.repeats
            )


def against_pgx(options):
    """`Batch` beside Pgx's Kuhn poker, at 4,096 tables."""
    with peer_trial(options.peers, "pgx") as stepped, peer_trial(options.peers, "pgx-scan") as scanned:
        trials = {
            "Batch, Stop, 4 players": batch_trial(STOP, 4),
            "Pgx, Kuhn poker, a call a step": stepped,
            "Pgx, Kuhn poker, 32 steps a call": scanned,
        }
        compare("Batched games on the CPU", trials, options.seconds, options.repeats)


def two_threads(options):
    """`Batch` on two threads beside one, after a check that both play the same games."""
    for players in SIZES:
        if games_played(players, threads=1) != games_played(players, threads=2):
            sys.exit("two threads played other games than one")
        trials = {"two threads": batch_trial(STOP, players, 2), "one thread": batch_trial(STOP, players)}
        compare(f"Batch, Stop, {players} players, identical games", trials, options.seconds, options.repeats)
    with tempfile.TemporaryDirectory() as folder:
        table = build_baseline(folder), 4, TABLES, Spec.of(STOP.id, 4).size
        trials = {"two copies at once": baseline_trial(*table, copies=2), "one": baseline_trial(*table)}
        compare("What a second core adds here to the C baseline", trials, options.seconds, options.repeats)


def two_cores(options):
    """Two threads beside one thread and beside two processes, for training and for evaluation."""
    for game in TRAINED:
        if weights_after(game, threads=1) != weights_after(game, threads=2):
            sys.exit(f"two threads trained other weights than one at {game}")
    for work, unit in SHARED_WORK.items():
        with contextlib.ExitStack() as stack:
            names = f"{work} on two threads", work, work
            two, one, other = (stack.enter_context(peer_trial(sys.executable, name)) for name in names)
            trials = {"two threads": two, "one thread": one, "two processes": at_once(one, other)}
            threads, _, processes = compare(work, trials, options.seconds, options.repeats, unit)
        serial = max(0, processes / threads - 1)  # Amdahl's law, on two cores that are as good as these
        gains = (f"{1 / (serial + (1 - serial) / cores):.1f} times on {cores} cores" for cores in (8, 16))
        print(f"  a serial share of {serial:.0%} allows at most", " and ".join(gains))


def weights_after(game, threads):
    """A hash of the weights after a short run, to compare between numbers of threads."""
    from trevite.train import train
    from trevite.train.bench import without_evaluation

    changes = {"steps": 200_000, "threads": threads}
    with tempfile.TemporaryDirectory() as folder:
        return train(without_evaluation(game), folder, overrides=changes, progress=False).agent.identity


def short_of_cores(options):
    """The default number of threads beside one thread, on a busy machine and on a single CPU."""
    for (work, unit), limit in itertools.product(SHARED_WORK.items(), [busy_machine, one_cpu]):
        with (
            limit(),
            peer_trial(sys.executable, f"{work} by default") as by_default,
            peer_trial(sys.executable, work) as one,
        ):
            trials = {"the default": by_default, "one thread": one}
            compare(
                f"{work}, {limit.__name__.replace('_', ' ')}", trials, options.seconds, options.repeats, unit
            )


def training(options):
    """Training on one thread, beside stock MaskablePPO and the limit that matrix products alone set."""
    from trevite.train.config import load_config

    left, right = np.ones((2, 512, 512), np.float32)

    def products(seconds):
        count = 0
        start = time.perf_counter()
        while (spent := time.perf_counter() - start) < seconds:
            count += len(left @ right) ** 3
        return count / spent

    for game in TRAINED:
        work = multiply_adds(load_config(game))
        with (
            peer_trial(sys.executable, f"train {game}") as trevite,
            peer_trial(sys.executable, f"MaskablePPO {game}") as stock,
        ):
            trials = {"trevite": trevite, "stock MaskablePPO": stock}
            trials[f"BLAS, {work:,} multiply-adds each"] = lambda seconds, work=work: products(seconds) / work
            compare(f"train {game}, one thread", trials, options.seconds, options.repeats)


def multiply_adds(config):
    """Of a decision: each perceptron goes forward for the rollout, and there and back in each epoch."""
    hidden = config.network.hidden
    total = 0
    critic_reads = len(config.critic_input[1]) or config.input_size
    for widths in [config.input_size, *hidden, len(config.spec.moves)], [critic_reads, *hidden, 1]:
        layers = [inputs * outputs for inputs, outputs in itertools.pairwise(widths)]
        total += sum(layers) + config.ppo.n_epochs * (3 * sum(layers) - layers[0])
    return total


def games_played(players, threads):
    """The state of a batch after 200 steps, to compare between numbers of threads."""
    batch = envs.Batch(STOP.id, TABLES, players, threads=threads)
    batch.reset()
    for step in range(200):
        batch.step((batch.seats + step) % 2)
    return batch.observations.tobytes(), batch.game_index.tobytes()


def rollouts(options):
    """Random rollouts from a view, with the making of the copies, beside `Batch`."""
    for game in games():
        trials = {"from_views, making it included": rollout_trial(game), "Batch": batch_trial(game, 4)}
        compare(f"Rollouts of {game.title}, 4 players", trials, options.seconds, min(options.repeats, 3))


def rollout_trial(game):
    """Plays every copy of a game's first view to the end. Choosing the random moves is not timed."""
    copies = TABLES if game.simultaneous else COPIES  # a game of Manaccia is far longer
    first = envs.Batch(game.id, 1)
    rng = np.random.default_rng(0)
    first.reset()
    view = first.view(0, first.seats[0, 0])

    def trial(_):
        start = time.perf_counter()
        batch = envs.Batch.from_views([view], copies)
        decisions = 0
        spent = time.perf_counter() - start
        while not batch.finished:
            live = batch.seats >= 0
            actions = np.zeros_like(batch.seats)
            masks = batch.masks[live]
            decisions += int((masks.sum(axis=1) >= min_choices(game)).sum())
            actions[live] = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)
            start = time.perf_counter()
            batch.step(actions)
            spent += time.perf_counter() - start
        return decisions / spent

    return trial


def against_aec(options):
    """The AEC environment beside Leduc hold'em in PettingZoo and in RLCard."""
    with peer_trial(options.peers, "pettingzoo") as zoo, peer_trial(options.peers, "rlcard") as rlcard:
        trials = {
            "AEC, Stop, 4 players": aec_trial(STOP, 4),
            "PettingZoo, Leduc": zoo,
            "RLCard, Leduc": rlcard,
        }
        compare("One table from Python", trials, options.seconds, options.repeats)


def against_cart_pole(options):
    """`gym_env` at 4 players, with random actions and its resets, beside `CartPole-v1`."""
    with peer_trial(sys.executable, "CartPole") as pole:
        for game in games():
            for opponents in ["expert", "pretrained"] if game.name in TRAINED else ["expert"]:
                work = f"gym_env {game.name} against {opponents}"
                with peer_trial(sys.executable, work) as gym_env:
                    trials = {"gym_env": gym_env, "CartPole": pole}
                    compare(work, trials, options.seconds, options.repeats, "steps")


def against_recurrent_ppo(options):
    """Training a GRU beside `RecurrentPPO`, with the same sizes, tables and minibatches."""
    with contextlib.ExitStack() as stack:
        names = "train a GRU", "RecurrentPPO", "RecurrentPPO, one shared LSTM"
        peers = {name: (sys.executable, name) for name in names}
        peers |= {"the other trevite": (options.release, "train a GRU")} if options.release else {}
        trials = {name: stack.enter_context(peer_trial(*peer)) for name, peer in peers.items()}
        compare("Recurrent training at Manaccia, by CPU time", trials, options.seconds, options.repeats)


def against_release(options):
    """Training, evaluation, the environments and start-up, beside the install that --release names."""
    for work, unit in RELEASE_WORK.items():
        with peer_trial(sys.executable, work) as current, peer_trial(options.release, work) as other:
            compare(
                work, {"this trevite": current, "the other": other}, options.seconds, options.repeats, unit
            )


def evaluation(options):
    """The whole command for 1,000,000 games of `pretrained` against `expert`."""
    command = "eval pretrained --game stop --players 4 --against expert --games 1000000 --json"
    time_commands([command], min(options.repeats, 3))


def start_up(options):
    """`trevite --help`, and a whole `eval` of 4 games."""
    time_commands(["--help", "eval casual --game stop --against expert --games 4 --json"], options.repeats)


def scaling(_):
    """How the time and the peak memory of a whole command grow with ten times the work."""
    print("\nTen times the work, in one run each", flush=True)
    jobs = {
        "eval casual --game stop --against expert --json --games {size}": 1_000_000,
        "train stop --json --set evaluation.against=[] --set steps={size} --out {out}": 500_000,
    }
    for job, size in jobs.items():
        small = run_at_size(job, size)
        large = run_at_size(job, 10 * size)
        times = f"{small.seconds:.1f} to {large.seconds:.1f} s, ratio {large.seconds / small.seconds:.2f}"
        memory = f"{small.peak_mb:.0f} to {large.peak_mb:.0f} MB, ratio {large.peak_mb / small.peak_mb:.2f}"
        print(f"  {job.split()[0]} from {size:,}: {times}; {memory}")


def run_at_size(job, size):
    with tempfile.TemporaryDirectory() as folder:
        return run_trevite([word.format(size=size, out=f"{folder}/{size}") for word in job.split()])


DEFAULT_GROUPS = {
    "c": against_c,
    "pgx": against_pgx,
    "threads": two_threads,
    "cores": two_cores,
    "training": training,
    "search": rollouts,
    "aec": against_aec,
    "gym": against_cart_pole,
    "recurrent": against_recurrent_ppo,
    "eval": evaluation,
    "start": start_up,
}
GROUPS = DEFAULT_GROUPS | {"busy": short_of_cores, "scaling": scaling, "release": against_release}


def main():
    """Run the groups of benchmarks that the command line names."""
    groups = "\n".join(f"{name:<11}{group.__doc__}" for name, group in GROUPS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=groups, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="*", help="any of those below; default: all but the last three")
    parser.add_argument("--peers", default=sys.executable, help="the Python that has the peers installed")
    parser.add_argument("--release", help="a Python that has another trevite installed")
    parser.add_argument("--seconds", type=float, default=0.6, help="the length of each trial")
    parser.add_argument("--repeats", type=int, default=5, help="trials of each contender")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"unknown group {min(unknown)!r}; choose from {', '.join(GROUPS)}")
    if bool(options.release) != ("release" in options.groups) and options.groups != ["recurrent"]:
        parser.error("the group release needs --release, which goes with that or with recurrent alone")
    if options.seconds <= 0 or options.repeats < 1:
        parser.error("--seconds and --repeats must be above 0")
    print("Medians, with ranges. A ratio is the first line over that line. The peers play other games.")
    for group in options.groups or DEFAULT_GROUPS:
        GROUPS[group](options)


if __name__ == "__main__":
    main()
