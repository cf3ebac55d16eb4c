"""Reading files within a size limit, and writing them whole or not at all."""

import io
import json
import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trevite.common.errors import InputError
from trevite.common.validation import Model, parse

PARTIAL = ".partial"
PNG_DPI = 110
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    """The content of the `what` (such as "config") at `path`, refused if over `limit` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(min(limit, max(path.stat().st_size, 1 << 20)) + 1)
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"the {what} {path} is over the limit of {limit:,} bytes")
    return content


def read_text(path: Path, what: str, limit: int) -> str:
    """A file that a person's editor or spreadsheet may have saved, in any of `ENCODINGS`."""
    import chardet

    content = read_bytes(path, what, limit)
    detected = chardet.detect(content, max_bytes=limit, include_encodings=ENCODINGS)
    return content.decode(detected["encoding"] or "utf-8", "replace")


def read_json(path: Path, what: str, model: type[Model]) -> Model:
    """A small JSON file that trevite wrote, checked."""
    return parse_json(model, read_bytes(path, what, 1 << 20), str(path))


def parse_json(model: type[Model], content: bytes, source: str) -> Model:
    """JSON that trevite wrote, checked against `model`. A fault is blamed on `source`."""
    try:
        return parse(model, json.loads(content))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is damaged, or from a later trevite: {error}") from None


def write_atomically(path: Path, content: bytes | str | Iterable[bytes]) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file as it was."""
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}{PARTIAL}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                content = content.encode() if isinstance(content, str) else content
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def png_of(figure: Any) -> bytes:
    """A Matplotlib figure as the content of a file."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=PNG_DPI)
    return content.getvalue()
