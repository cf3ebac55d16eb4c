"""The win rate of each level: among the level below, among the agent at full strength, and against a person.

python benchmarks/levels.py pretrained-v0 expert
python benchmarks/levels.py pretrained-v0 expert --plot docs/images/levels.svg
"""

import argparse

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from trevite import agents, arena, envs
from trevite.arena.stats.intervals import wilson_interval
from trevite.envs.manaccia.observation import EVIDENCE, TICK, TICKS_UNIT
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SLAP, TICK_MS

PLAYERS = 4
LEVELS = range(1, 6)
GAMES = {"stop": 400_000, "giardino_fiorito": 200_000, "manaccia": 2_000}
PERSON_MS = 450, 550


def cell(rate: float, low: float, high: float) -> str:
    return f"{rate:.3f} ({low:.3f} to {high:.3f})"


def win_rate(agent: str, against: str, game: str) -> str:
    result = arena.evaluate(agent, against, game=game, players=PLAYERS, games=GAMES[game])
    return cell(result.win_rate, *result.ci95)


def person_loses(agent: str, games: int) -> str:
    """The person has seat 0 and sees every card without noise. He slaps each match, and nothing else."""
    bot = agents.load(agent, "manaccia", PLAYERS)
    rng = np.random.default_rng(0)
    batch = envs.Batch("manaccia", games, PLAYERS, games=games, noise=[0] + [1] * (PLAYERS - 1))
    batch.reset()
    lost = 0
    slap_ms = np.zeros(games)
    while not batch.finished:
        may_slap = (batch.seats >= 0) & (batch.masks[..., SLAP] > 0)
        seen = batch.observations[:, 0]
        actions = np.zeros(may_slap.shape, np.int64)
        step = np.rint(seen[:, TICK] * TICKS_UNIT)
        slap_ms = np.where(step == 0, rng.uniform(*PERSON_MS, games), slap_ms)
        is_due = slap_ms < FIRST_SLAP_MS + TICK_MS * (step + 0.5)
        actions[:, 0] = may_slap[:, 0] & (seen[:, EVIDENCE] > 0) & is_due
        may_slap[:, 0] = False
        slaps = bot.probabilities(batch.observations[may_slap], batch.masks[may_slap])[:, SLAP]
        actions[may_slap] = rng.random(len(slaps)) < slaps
        batch.step(actions)
        lost += np.count_nonzero(batch.rewards[:, 0] < -0.5)
    return cell(lost / games, *wilson_interval(lost / games, games))


def slaps(agent: str, cards: int = 2000) -> str:
    """On a match: the share that are slapped, and the mean delay."""
    bot = agents.load(agent, "manaccia", PLAYERS, seed=0)
    delays = [delay for _ in range(cards) if (delay := bot.react(3, 3))]
    return f"{len(delays) / cards:.1%} | {np.mean(delays):.0f} ± {np.std(delays):.0f} ms"


def plot(names: list[str], path: str) -> None:
    """Each level's win rate among three at level 5, with a panel for each game."""
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    for axes, game in zip(figure.subplots(1, len(GAMES)), GAMES, strict=True):
        for name in names:
            results = [
                arena.evaluate(f"{name}@{level}", name, game=game, players=PLAYERS, games=GAMES[game])
                for level in LEVELS
            ]
            rates = np.array([result.win_rate for result in results])
            margins = np.abs(np.array([result.ci95 for result in results]).T - rates)
            axes.errorbar(LEVELS, rates, margins, marker="o", markersize=4, capsize=3, label=name)
        axes.axhline(results[0].fair_share, color="grey", linestyle="--", linewidth=1, label="fair share")
        axes.set(title=results[0].spec.game.title, xlabel="level", xticks=LEVELS)
    figure.axes[0].set_ylabel("win rate among level 5")
    figure.axes[0].legend(frameon=False, fontsize="small", loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "levels"}):
        figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def main() -> None:
    """Print the figures behind docs/levels.md, or draw its plot."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("agents", nargs="*", default=["pretrained", "expert"])
    parser.add_argument("--plot", metavar="FILE", help="draw the win rates among level 5, and print nothing")
    arguments = parser.parse_args()
    if arguments.plot:
        plot(arguments.agents, arguments.plot)
        return
    for name in arguments.agents:
        print(f"\n{name}, among three at the level below\n| level | {' | '.join(GAMES)} |")
        for level in LEVELS[1:]:
            rates = (win_rate(f"{name}@{level}", f"{name}@{level - 1}", game) for game in GAMES)
            print(f"| {level} | {' | '.join(rates)} |", flush=True)
        print(f"\n{name}, among three at level 5\n| level | {' | '.join(GAMES)} |")
        for level in LEVELS[:-1]:
            print(
                f"| {level} | {' | '.join(win_rate(f'{name}@{level}', name, game) for game in GAMES)} |",
                flush=True,
            )
        print(f"\n{name} in Manaccia\n| level | matches slapped | delay | the person loses |")
        for level in LEVELS:
            named = f"{name}@{level}"
            print(f"| {level} | {slaps(named)} | {person_loses(named, GAMES['manaccia'] // 2)} |", flush=True)


if __name__ == "__main__":
    main()
