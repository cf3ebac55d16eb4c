"""Runs the Python and shell blocks of the README and of each page under docs/, in order, in an empty folder.

A block that cannot run has `<!-- not run: reason -->` on the line before it.
Output that a page shows is compared: the lines after a `$ ` prompt in a console block, or a text block that
follows a block directly. There `...` stands for any text. `<!-- output varies: reason -->` excuses a block.
"""

import contextlib
import doctest
import io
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
from registered import registry_restored

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PYTHON, SHELLS = {"python", "py"}, {"bash", "console", "sh", "shell"}
NOT_RUN = re.compile(r"\s*<!-- not run: \S.*-->\s*")
VARIES = re.compile(r"\s*<!-- output varies: \S.*-->\s*")
INSTALLS = re.compile(r"(^|[;&|]|-m)\s*(\S*/)?(pip|make|git|apt-get|npm)\s", re.MULTILINE)
PLAIN_COMMAND = re.compile(r"trevite [^|&;<>$`*\n]*")
TIMEOUT = 300  # seconds

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


@dataclass
class Step:
    language: str
    code: str
    line: int
    shown: str = ""  # its output, if the page gives any


def steps_to_run(text):
    lines, tokens = ["", *text.splitlines()], MarkdownIt().parse(text)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        language = token.info.strip().partition(" ")[0]
        if token.type != "fence" or language not in PYTHON | SHELLS or NOT_RUN.fullmatch(lines[token.map[0]]):
            continue
        code, line = token.content, token.map[0] + 1
        if language == "console" and re.search(r"^\$ ", code, re.MULTILINE):
            steps = list(prompted(code, line))
        else:
            is_output = following and following.type == "fence" and following.info.strip() == "text"
            steps = [Step(language, code, line, following.content if is_output else "")]
        if not VARIES.fullmatch(lines[token.map[0]]):
            yield from steps
        else:
            yield Step(language, "".join(step.code for step in steps), line)


def prompted(code, line):
    """The commands of a console block. Those that show no output go together, and so share a shell."""
    step, remaining = Step("console", "", line), iter(code.replace("\\\n", " ").splitlines(keepends=True))
    for text in remaining:
        if not text.startswith("$ "):
            step.shown += text
            continue
        if step.shown:
            yield step
            step = Step("console", "", line)
        step.code += text[2:]
        if document := re.search(r"<<\s*['\"]?(\w+)", text):
            step.code += "".join([*iter(remaining.__next__, document[1] + "\n"), document[1] + "\n"])
    yield step


def run_shell(script, where):
    assert not INSTALLS.search(script), f"{where} installs or builds: mark it as not run"
    lines = [
        line for line in script.replace("\\\n", " ").splitlines() if line.strip() and not line.startswith("#")
    ]
    if all(map(PLAIN_COMMAND.fullmatch, lines)):  # in this process, which saves seconds of start-up each
        for line in lines:
            outcome = trevite(*shlex.split(line, comments=True)[1:])
            assert outcome.status == 0, f"{where}: {line}\n{outcome.err}"
            print(outcome.out, end="")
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
    print(result.stdout, end="")


def run_page(page):
    module = types.ModuleType("__main__")
    for step in steps_to_run(page.read_text(encoding="utf-8")):
        where = f"{page.name}, line {step.line}"
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if step.language in PYTHON:  # the padding makes a traceback give the page's own line numbers
                exec(
                    compile("\n" * step.line + step.code, str(page), "exec", dont_inherit=True), vars(module)
                )
            else:
                run_shell(step.code, where)
        leeway = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        same = not step.shown or doctest.OutputChecker().check_output(step.shown, printed.getvalue(), leeway)
        assert same, f"{where} shows:\n{step.shown}but the output is:\n{printed.getvalue()}"


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.mark.slow
@every_page
def test_every_command_and_snippet_runs(page, empty_folder):
    with registry_restored():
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
    page.write_text(f"<!-- not run: a reason -->\n{block}\n\n```console\n$ echo ran | tee proof\nran\n```\n")
    run_page(page)
    assert (empty_folder / "proof").read_text() == "ran\n"
    page.write_text(block)
    with pytest.raises(AssertionError):
        run_page(page)


@pytest.mark.parametrize(
    "block",
    [
        "```console\n$ echo one\none\n$ echo two is 2\ntwo is {}\n```",
        "```console\n$ trevite eval casual --game stop --games 2\ncasual-v0 against ..., {} games, ...\n```",
        "```python\nprint(1 + 1)\n```\n\n```text\n{}\n```",
    ],
)
def test_wrong_output_fails_its_page_unless_it_is_marked(block, empty_folder):
    page = empty_folder / "page.md"
    page.write_text(f"{block.format(2)}\n\n<!-- output varies: a reason -->\n{block.format(3)}\n")
    run_page(page)
    page.write_text(block.format(3))
    with pytest.raises(AssertionError, match="but the output is"):
        run_page(page)
