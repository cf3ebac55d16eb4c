"""The win rate of each level: among the level below, among the agent at full strength, and against a person.

python benchmarks/levels.py pretrained expert
"""

import argparse

import numpy as np

from trevite import agents, arena, envs
from trevite.arena.stats.intervals import wilson_interval
from trevite.envs.manaccia.observation import EVIDENCE, TICK, TICKS_UNIT
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SLAP, TICK_MS

PLAYERS, LEVELS = 4, range(1, 6)
GAMES = {"stop": 400_000, "giardino_fiorito": 200_000, "manaccia": 2_000}
PERSON_MS = 450, 550


def cell(rate: float, low: float, high: float) -> str:
    return f"{rate:.3f} ({low:.3f} to {high:.3f})"


def win_rate(agent: str, against: str, game: str) -> str:
    result = arena.evaluate(agent, against, game=game, players=PLAYERS, games=GAMES[game])
    return cell(result.win_rate, *result.ci95)


def person_loses(agent: str, games: int) -> str:
    """The person has seat 0 and sees every card without noise. He slaps each match, and nothing else."""
    bot, rng = agents.load(agent, "manaccia", PLAYERS), np.random.default_rng(0)
    batch = envs.Batch("manaccia", games, PLAYERS, games=games, noise=[0] + [1] * (PLAYERS - 1))
    batch.reset()
    lost, slap_ms = 0, np.zeros(games)
    while not batch.finished:
        may_slap, seen = (batch.seats >= 0) & (batch.masks[..., SLAP] > 0), batch.observations[:, 0]
        actions, step = np.zeros(may_slap.shape, np.int64), np.rint(seen[:, TICK] * TICKS_UNIT)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("agents", nargs="*", default=["pretrained", "expert"])
    for name in parser.parse_args().agents:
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
