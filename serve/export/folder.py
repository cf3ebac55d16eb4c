"""Writing an export into a folder of its own."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from trevite.agents.base import Agent
from trevite.common.errors import InputError, need_extra
from trevite.common.files import write_atomically
from trevite.common.folders import contents, reserve
from trevite.common.types import Json
from trevite.envs.spec import Spec

DEFAULT_FOLDER = "export"


def export(agent: Agent, spec: Spec, out: Path | None, form: str = "onnx", **vectors: int) -> Json:
    """Write into a new or empty folder, and tell what was written. ONNX takes `vectors` and their `seed`."""
    with _reserved_folder(out) as folder:
        if form == "js":
            from trevite.serve.export.js_files import js_files

            if vectors:
                option = next(iter(vectors))
                raise InputError(f"--{option} is for the test vectors of ONNX, and --format js has none")
            bundle = js_files(agent, spec)
        else:
            need_extra("onnx", "onnx", "onnxruntime")
            from trevite.serve.export.onnx_files import onnx_files

            bundle = onnx_files(agent, spec, **vectors)
        for name, content in bundle.files.items():
            write_atomically(folder / name, content)
    return bundle.report | {"folder": str(folder), "files": list(bundle.files)}


@contextlib.contextmanager
def _reserved_folder(out: Path | None) -> Iterator[Path]:
    """Without `out`, `export` if that is free, and otherwise a new `runs/export-<n>`."""
    with contextlib.ExitStack() as held:
        try:
            folder = held.enter_context(reserve(out or DEFAULT_FOLDER, DEFAULT_FOLDER))
            if contents(folder):
                raise InputError(f"{folder} exists and is not an empty folder: choose another --out")
        except InputError:
            if out is not None:
                raise
            held.close()
            folder = held.enter_context(reserve(None, DEFAULT_FOLDER))
        yield folder
