"""Runs the Python and shell blocks of the README and of each page under docs/, in order, in an empty folder.

A block that cannot run has `<!-- not run: reason -->` on the line before it.
"""

import os
import re
import shlex
import subprocess
import sys
import types
from dataclasses import dataclass
from pathlib import Path

import pytest
from cli import trevite
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PYTHON, SHELLS = {"python", "py"}, {"bash", "console", "sh", "shell"}
NOT_RUN = re.compile(r"\s*<!-- not run: \S.*-->\s*")
INSTALLS = re.compile(r"(^|[;&|]|-m)\s*(\S*/)?(pip|make|git|apt-get|npm)\s", re.MULTILINE)
PLAIN_COMMAND = re.compile(r"trevite [^|&;<>$`*\n]*")
TIMEOUT = 300  # seconds

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


@dataclass
class Block:
    language: str
    code: str
    line: int


def blocks_to_run(text):
    lines = ["", *text.splitlines()]
    for token in MarkdownIt().parse(text):
        language = token.info.strip().partition(" ")[0]
        if (
            token.type == "fence"
            and language in PYTHON | SHELLS
            and not NOT_RUN.fullmatch(lines[token.map[0]])
        ):
            yield Block(language, token.content, token.map[0] + 1)


def script_of(block):
    """The commands of a shell block. In a console block with prompts, the other lines are output."""
    lines = block.code.replace("\\\n", " ").splitlines()
    if block.language != "console" or not any(line.startswith("$ ") for line in lines):
        return "\n".join(lines)
    commands, remaining = [], iter(lines)
    for line in remaining:
        if line.startswith("$ "):
            commands.append(line[2:])
            if document := re.search(r"<<\s*['\"]?(\w+)", line):
                commands += [*iter(remaining.__next__, document[1]), document[1]]
    return "\n".join(commands)


def run_shell(script, where):
    assert not INSTALLS.search(script), f"{where} installs or builds: mark it as not run"
    lines = [line for line in script.splitlines() if line.strip() and not line.startswith("#")]
    if all(map(PLAIN_COMMAND.fullmatch, lines)):  # in this process, which saves seconds of start-up each
        for line in lines:
            outcome = trevite(*shlex.split(line, comments=True)[1:])
            assert outcome.status == 0, f"{where}: {line}\n{outcome.err}"
        return
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert result.returncode == 0, f"{where}:\n{script}\n{result.stderr}"


def run_page(page):
    module = types.ModuleType("__main__")
    for block in blocks_to_run(page.read_text(encoding="utf-8")):
        if block.language in PYTHON:  # the padding makes a traceback give the page's own line numbers
            exec(compile("\n" * block.line + block.code, str(page), "exec", dont_inherit=True), vars(module))
        else:
            run_shell(script_of(block), f"{page.name}, line {block.line}")


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@every_page
def test_every_command_and_snippet_runs(page, empty_folder):
    run_page(page)


@every_page
def test_every_link_within_the_project_leads_to_a_file(page):
    tokens = [
        child for token in MarkdownIt().parse(page.read_text("utf-8")) for child in token.children or []
    ]
    targets = {
        (token.attrs.get("href") or token.attrs.get("src") or "").partition("#")[0] for token in tokens
    }
    assert [each for each in targets if ":" not in each and not (page.parent / each).exists()] == []


@pytest.mark.parametrize(
    "block",
    [
        "```python\nassert 1 == 2\n```",
        "```bash\nfalse | cat\ntrue\n```",
        "```console\n$ trevite no-such-command\nits output\n```",
        "```bash\npip --version\n```",
    ],
)
def test_a_faulty_block_fails_its_page_unless_it_is_marked(block, empty_folder):
    page = empty_folder / "page.md"
    page.write_text(f"<!-- not run: a reason -->\n{block}\n\n```console\n$ echo ran > proof\nran\n```\n")
    run_page(page)
    assert (empty_folder / "proof").read_text() == "ran\n"
    page.write_text(block)
    with pytest.raises(AssertionError):
        run_page(page)
