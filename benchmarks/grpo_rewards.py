"""Trains the model of examples/grpo.py on each move's regret, or on the game's result, and plots the curves.

    python benchmarks/grpo_rewards.py train regret 0 runs/rewards     # and so for result, and for seed 1
    python benchmarks/grpo_rewards.py plot runs/rewards docs/images/grpo.svg

All runs in a folder begin from one warm start, and differ only in the reward and the seed.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

import grpo
import torch
from transformers import TrainerCallback

from trevite import agents
from trevite.agents.play.seating import Seating
from trevite.envs.drawing.replies import read_move
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec
from trevite.train import llm

TEST_POSITIONS = 200
STEPS_APART = 20
POSITIONS_A_STEP = 4


def game_result(completions, finish_reasons, moves, view, seed, game, step, **_):
    """1 for a win and 0 for a loss, when the row's own game goes on with that move, and then with `expert`.

    All replies to a row meet the same cards, which takes much of the luck out of their differences.
    """
    spec = Spec.of(grpo.TABLE["game"], grpo.TABLE["players"])
    expert = agents.load("expert", **grpo.TABLE)
    results = []
    for row, completion in enumerate(completions):
        move = read_move(completion, moves[row], finish_reasons[row])
        if move is None:
            results.append(llm.INVALID_REWARD)
            continue
        live = LiveTable(spec).reset(seed[row], game=game[row])
        seating = Seating(live, [expert], lambda *_: [[0] * spec.players])
        while not live.over:
            actions = seating.choose()
            if len(live.history) == step[row]:
                assert live.view(live.turn) == view[row]
                actions[0, 0] = spec.moves.index(move)
            live.advance(actions)
        results.append(float(live.playing() == [view[row]["seat"]]))
    return results


class Curve(TrainerCallback):
    """Scores the likeliest reply to each position of a test set. An invalid one counts as a random move."""

    def __init__(self, tokenizer, path):
        self.tokenizer = tokenizer
        self.path = path
        self.rows = llm.dataset(**grpo.TABLE, positions=TEST_POSITIONS, split="test", brief=True)
        self.evaluations = []
        self.training_seconds = 0.0

    def on_train_begin(self, args, state, control, model, **_):
        self.evaluate(model, 0)

    def on_step_begin(self, *_, **__):
        self.step_began = time.process_time()

    def on_step_end(self, args, state, control, model, **_):
        self.training_seconds += time.process_time() - self.step_began
        if state.global_step % STEPS_APART == 0:
            self.evaluate(model, state.global_step)

    def evaluate(self, model, steps):
        columns = {name: [row[name] for row in self.rows] for name in self.rows[0]}
        replies = self.replies(model, columns["prompt"])
        rewards = llm.reward(
            completions=[self.tokenizer.decode(tokens, skip_special_tokens=True) for tokens in replies],
            finish_reasons=[grpo.finish_reason(tokens, self.tokenizer) for tokens in replies],
            **columns,
        )
        regrets = [
            max(values) - statistics.mean(values) if reward == llm.INVALID_REWARD else -reward
            for reward, values in zip(rewards, columns["action_values"], strict=True)
        ]
        self.evaluations.append(
            {
                "positions": POSITIONS_A_STEP * steps,
                "cpu_seconds": round(self.training_seconds),
                "regret": statistics.mean(regrets),
                "invalid_rate": rewards.count(llm.INVALID_REWARD) / len(rewards),
            }
        )
        print(self.evaluations[-1], flush=True)
        self.path.write_text(json.dumps(self.evaluations, indent=1))

    def replies(self, model, prompts):
        distinct = sorted(set(prompts), key=lambda prompt: (len(prompt), prompt))
        replies = {}
        for first in range(0, len(distinct), 50):
            batch = distinct[first : first + 50]
            inputs = self.tokenizer(batch, return_tensors="pt", padding=True, padding_side="left")
            with torch.autocast(model.device.type, torch.bfloat16):
                outputs = model.generate(
                    **inputs.to(model.device),
                    max_new_tokens=grpo.REPLY_TOKENS,
                    do_sample=False,
                    use_cache=True,
                )
            replies.update(zip(batch, outputs[:, inputs.input_ids.shape[1] :].tolist(), strict=True))
        return [replies[prompt] for prompt in prompts]


def train(reward, seed, folder):
    run = folder / f"{reward}-{seed}"
    run.mkdir(parents=True)
    grpo.SETTINGS.update(output_dir=run, disable_tqdm=True)
    warm = folder / "warm-start"
    if not warm.exists():
        model, tokenizer = grpo.load(grpo.MODEL)
        grpo.warm_start(model, tokenizer)
        model.save_pretrained(warm)
        tokenizer.save_pretrained(warm)
    model, tokenizer = grpo.load(warm)
    function = llm.reward if reward == "regret" else game_result
    curve = Curve(tokenizer, run / "curve.json")
    grpo.train(model, tokenizer, seed=seed, reward=function, callbacks=[curve]).save_model(run)


def plot(folder, picture):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    labels = {"regret": "the move's regret", "result": "the game's result"}
    for path in sorted(folder.glob("*/curve.json")):
        reward, _, seed = path.parent.name.partition("-")
        curve = json.loads(path.read_text())
        axes.plot(
            [evaluation["positions"] for evaluation in curve],
            [100 * evaluation["regret"] for evaluation in curve],
            color="C0" if reward == "regret" else "C1",
            linestyle="-" if seed == "0" else "--",
            marker="o" if seed == "0" else "x",
            label=f"{labels[reward]}, seed {seed}",
        )
    axes.set(xlabel="Positions trained on", ylabel="Regret per move, percentage points", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(title="Reward", frameon=False, loc="outside upper center", ncols=2)
    figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    training = commands.add_parser("train")
    training.add_argument("reward", choices=["regret", "result"])
    training.add_argument("seed", type=int)
    training.add_argument("folder", type=Path)
    training.set_defaults(command=train)
    plotting = commands.add_parser("plot")
    plotting.add_argument("folder", type=Path)
    plotting.add_argument("picture", type=Path)
    plotting.set_defaults(command=plot)
    arguments = vars(parser.parse_args())
    arguments.pop("command")(**arguments)
