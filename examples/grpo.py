"""Train a small language model to play three-player Stop with TRL's GRPO, on the regret of each move.

It needs `pip install trl`, and downloads the model from Hugging Face. Afterwards:

    trevite review py:examples/grpo.py:trained --game stop --players 3
"""

import functools
import os
import random
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # before these libraries are imported

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from trevite import agents, arena
from trevite.train import llm

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = "runs/grpo"
TABLE = {"game": "stop", "players": 3}
REPLY_TOKENS = 4  # " [", the move, "]" and the end of the text
SETTINGS = {
    "output_dir": FOLDER,
    "use_cpu": not torch.cuda.is_available(),
    "bf16": True,  # this is slow on a CPU without bfloat16 instructions
    "activation_checkpointing": False,
    "save_strategy": "no",
    "report_to": "none",
}


def warm_start(model, tokenizer, steps=20):
    """Teach only the form of a reply: the move in each example is drawn at random."""
    rows = llm.dataset(**TABLE, positions=8 * steps, brief=True)
    rng = random.Random(0)
    examples = [{"prompt": row["prompt"], "completion": f" [{rng.choice(row['moves'])}]"} for row in rows]
    config = SFTConfig(**SETTINGS, max_steps=steps, per_device_train_batch_size=8, learning_rate=1e-4)
    SFTTrainer(model, config, train_dataset=Dataset.from_list(examples), processing_class=tokenizer).train()


def train(model, tokenizer, steps=60, seed=0, reward=llm.reward, callbacks=None):
    """Each step samples four replies to each of four new positions."""
    rows = llm.dataset(**TABLE, positions=4 * steps, seed=seed, min_gap=0.1, brief=True)

    def reward_if_finished(completion_ids, **columns):
        """TRL gives no finish reasons, and a reply that was cut off is no move."""
        finish_reasons = [finish_reason(tokens, tokenizer) for tokens in completion_ids]
        return reward(finish_reasons=finish_reasons, **columns)

    config = GRPOConfig(
        **SETTINGS,
        seed=seed,
        max_steps=steps,
        per_device_train_batch_size=16,
        num_generations=4,
        max_completion_length=REPLY_TOKENS,
        learning_rate=5e-5,
        adam_beta1=0.8,
        warmup_steps=4,
        max_grad_norm=0.05,  # or else a rare invalid reply would drown the many small regrets
        scale_rewards="none",  # the default divides by each group's spread, so all mistakes would weigh alike
        temperature=0.5,  # so that the entropy bonus goes to the choice of move, and not to stray tokens
        entropy_coef=0.07,  # without it the model soon makes one move everywhere, and learns no more
    )
    trainer = GRPOTrainer(
        model,
        reward_funcs=reward_if_finished,
        args=config,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
        callbacks=callbacks,
    )
    trainer.train()
    return trainer


def finish_reason(tokens, tokenizer):
    return "stop" if tokens[-1] == tokenizer.eos_token_id else "length"


def as_agent(model, tokenizer, name):
    """The model as an agent that gives its likeliest reply."""

    @functools.cache
    def ask(prompt):
        inputs = tokenizer(prompt, return_tensors="pt").to(model.device)
        # Play in the precision of training. Its updates are so small that rounding changes moves.
        with torch.autocast(model.device.type, torch.bfloat16, enabled=SETTINGS["bf16"]):
            outputs = model.generate(**inputs, max_new_tokens=REPLY_TOKENS, do_sample=False, use_cache=True)
        reply = outputs[0, inputs.input_ids.shape[1] :]
        return agents.Reply(
            tokenizer.decode(reply, skip_special_tokens=True), finish_reason(reply, tokenizer)
        )

    return agents.TextAgent(ask, concurrency=1, name=name, brief=True)


def load(name):
    """Only the middle layers will learn. That is faster, and the top ones swing all moves at once."""
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model.requires_grad_(False)
    model.model.layers[10:22].requires_grad_(True)
    return model, AutoTokenizer.from_pretrained(name)


def trained():
    """The agent that this script has saved."""
    return as_agent(*load(FOLDER), name=FOLDER)


if __name__ == "__main__":
    if Path(FOLDER).exists():
        raise SystemExit(f"{FOLDER} already exists: move it, or change FOLDER")
    model, tokenizer = load(MODEL)
    warm_start(model, tokenizer)
    train(model, tokenizer).save_model(FOLDER)
    print(arena.review(trained(), **TABLE, games=100))
