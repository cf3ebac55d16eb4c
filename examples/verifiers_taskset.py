"""A taskset for verifiers 0.4: each task is one position, and its reward is minus the regret of the move.

It needs `pip install verifiers`. By default verifiers uses hosted sandboxes and a hosted model, and uploads
each run. This command keeps everything on this machine:

    PYTHONPATH=examples vf-eval verifiers_taskset --no-push --env.agent.runtime.type subprocess \\
        --model MODEL --client.base-url http://127.0.0.1:8000/v1 --client.api-key-var OPENAI_API_KEY \\
        --env.taskset.players 10 --env.taskset.split test
"""

import os
from typing import Literal

os.environ.setdefault("PRIME_RUNS_MODE", "disabled")  # no upload, even without --no-push

import openai
import verifiers.v1 as vf

from trevite.train import llm


class PositionData(vf.TaskData):
    """The prompt, and the columns that the reward reads."""

    moves: list[str]
    action_values: list[float]
    other_names: list[list[str]]


class PositionTask(vf.Task[PositionData]):
    def score_reply(self, trace: vf.Trace) -> float:
        (reward,) = llm.reward(
            completions=[trace.last_reply],
            finish_reasons=["length" if trace.is_truncated else "stop"],
            moves=[self.data.moves],
            action_values=[self.data.action_values],
            other_names=[self.data.other_names],
        )
        return reward

    @vf.reward(weight=1.0)
    async def minus_regret(self, trace: vf.Trace) -> float:
        return self.score_reply(trace)

    @vf.metric
    async def invalid(self, trace: vf.Trace) -> float:
        return float(self.score_reply(trace) == llm.INVALID_REWARD)


class PositionsConfig(vf.TasksetConfig):
    """Arguments of `llm.dataset`, which are set as in `--env.taskset.players 10`."""

    game: str = "stop"
    players: int = 3
    positions: int = 1000
    seed: int = 0
    split: Literal["train", "test"] = "train"
    min_gap: float = 0.0
    brief: bool = False


class PositionsTaskset(vf.Taskset[PositionTask, PositionsConfig]):
    def load(self) -> list[PositionTask]:
        options = {name: getattr(self.config, name) for name in PositionsConfig.__annotations__}
        fields = "prompt", "moves", "action_values", "other_names"
        return [
            PositionTask(PositionData(**{field: row[field] for field in fields}), self.config.task)
            for row in llm.dataset(**options)
        ]


class OneReplyHarness(vf.Harness[vf.HarnessConfig]):
    """One call to the model, with no tools. Without it, verifiers would give the model a shell."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data) -> vf.ProgramResult:
        system_prompt, prompt = self.resolve_text_prompt(data)
        messages = [{"role": "system", "content": system_prompt}] if system_prompt else []
        messages.append({"role": "user", "content": prompt})
        async with openai.AsyncOpenAI(base_url=endpoint, api_key=secret) as client:
            await client.chat.completions.create(model=ctx.model, messages=messages)
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


__all__ = ["OneReplyHarness", "PositionsTaskset"]
