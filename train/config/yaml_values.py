"""From YAML text, as people type and paste it, to plain values and the line of each.

Nothing is ever constructed from a tag, so no text in a file can run code.
"""

import itertools
import re
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from trevite.common.errors import InputError, KeyPath, brief
from trevite.common.validation import HOW_TO_WRITE, Dotted

MAX_DEPTH = 32
MAX_VALUES = 20_000  # with every alias written out
BARE_FRACTION = re.compile(r"[-+]?\.[0-9]+[eE][0-9]+")  # such as .5e6, which ruamel takes for text
_DOTTED = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_SPLIT_NUMBER = re.compile(r"[-+]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")

_CORE = "tag:yaml.org,2002:"
_PLAIN = {_CORE + name for name in ("str", "int", "float", "bool", "null", "seq", "map", "merge")}
_TEXT = {_CORE + name for name in ("timestamp", "value")}
# DOS's end of file, the fences of a copied example, and a directive that would turn `no` false.
_NOT_CONTENT = re.compile(r"\x1a\Z|^(```[A-Za-z]*|%YAML +1\.[12])[ \t]*$", re.MULTILINE)
# Text copied from a web page has no-break spaces where the page showed indentation.
_PASTED_SPACES = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)
_TAB_INDENT = re.compile(r"(?m)^ *+\t[ \t]*+[^#\n]")
_SPACE_INDENT = re.compile(r"(?m)^ [ \t]*+[^#\n]")
_EMPTY = object()  # the value of a key with nothing after it
_COLON = re.compile(r"\s*:")
_ADVICE = {  # by a phrase of ruamel's message
    "escape": "put a path with backslashes in single quotes",
    "mapping values": "check the indentation, and that the key above has ': ' after it",
    "<block end>": "check the indentation",
    "simple key": "write 'key: value', with a space after the colon",
    "a flow": "a bracket may be left open",
    "a quoted": "a quote may be left open",
}


class LineError(InputError):
    """A fault on one line of a text."""

    def __init__(self, line: int, problem: str) -> None:
        self.line = line
        self.problem = problem
        super().__init__(line, problem)


class _Reader(SafeConstructor):
    def construct_float(self, node: Node) -> float:
        return Dotted(node.value) if _DOTTED.fullmatch(node.value) else self.construct_yaml_float(node)


_Reader.add_constructor(_CORE + "float", _Reader.construct_float)
_Reader.add_constructor(_CORE + "null", lambda _, node: None if node.value else _EMPTY)


def tidy(text: str) -> str:
    """A file's text without what pasting adds, and with spaces for tabs, which YAML forbids."""
    text = _NOT_CONTENT.sub("", re.sub("\r\n?", "\n", text).replace("\ufeff", ""))
    text = _PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), text)
    if text.endswith("\ufffd"):
        raise LineError(text.count("\n") + 1, "the file is cut short, in the middle of a character")
    if (tab := _TAB_INDENT.search(text)) and _SPACE_INDENT.search(text):  # a tab's width would then matter
        raise LineError(text.count("\n", 0, tab.start()) + 1, "tabs and spaces are mixed; indent with spaces")
    return text.expandtabs()


def read_values(text: str) -> tuple[Any, dict[KeyPath, int]]:
    """The value of a YAML text, and the line of each key and list item. Keys without a value are left out."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Reader
    yaml.composer.warn_double_anchors = False
    lines: dict[KeyPath, int] = {}
    try:
        documents = [node for node in yaml.compose_all(text) if node.tag != _CORE + "null"]
        if documents[1:]:
            raise LineError(_line(documents[1]), "a second YAML document starts here; a file holds one")
        for node in documents:
            _check(node, (), lines, _line(node), text)
            return _without_nulls(yaml.constructor.construct_document(node)), lines
        return None, lines
    except LineError:
        raise
    except ReaderError as error:
        problem = f"the character U+{error.character:04X} does not belong in text; is the file cut short?"
        raise LineError(text.count("\n", 0, error.position) + 1, problem) from None
    except MarkedYAMLError as error:
        raise _syntax_error(error) from None
    except RecursionError:
        raise LineError(yaml.reader.line + 1, f"nested past the limit of {MAX_DEPTH} levels") from None
    except (AssertionError, LookupError, ValueError, OverflowError):  # ruamel lets these out
        raise LineError(1, "not valid YAML: a directive, number or escape that cannot be read") from None


def _syntax_error(error: MarkedYAMLError) -> LineError:
    message = ", ".join(filter(None, (error.context, error.problem)))[:200]
    advice = next((f"; {text}" for phrase, text in _ADVICE.items() if phrase in message), "")
    # What is left open is noticed further down, but is mended where it began.
    is_left_open = re.search("simple key|a flow|a quoted", message)
    mark = (is_left_open and error.context_mark) or error.problem_mark or error.context_mark
    return LineError(mark.line + 1 if mark else 1, f"not valid YAML: {message}{advice}")


def read_whole_number(text: str) -> int | None:
    """The whole number that `text` is in a config, such as `1e6`. None for all else, `500.000` included."""
    try:
        value, _ = read_values(text)
    except LineError:
        return None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    return None


def _check(node: Node, path: KeyPath, lines: dict[KeyPath, int], line: int, text: str) -> None:
    """Note the lines, hold the limits, and keep dates and keys as the text that they were written in."""
    lines[path] = line
    if len(path) > MAX_DEPTH:
        raise LineError(line, f"nested past the limit of {MAX_DEPTH} levels")
    if len(lines) > MAX_VALUES:
        raise LineError(lines[path[:1]], f"over the limit of {MAX_VALUES:,} values, aliases written out")
    _check_tag(node)
    if isinstance(node, ScalarNode):
        if node.tag in _TEXT or node.value == "<<":
            node.tag = _CORE + "str"
        elif node.style is None and BARE_FRACTION.fullmatch(node.value):
            node.tag = _CORE + "float"
        # JSON writes a character beyond 16 bits as two escapes, which the parser leaves apart.
        node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    elif isinstance(node, MappingNode):
        _check_commas(node, text)
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise LineError(_line(key), "a key must be a name, not a list or a mapping")
            _check_tag(key)
            if node.flow_style and not _COLON.match(text, key.end_mark.index):
                problem = f"{brief(key.value)} has no value; write 'key: value', with a space after the colon"
                raise LineError(_line(key), problem)
            if first := lines.get((*path, key.value)):
                raise LineError(
                    _line(key), f"the key {brief(key.value)} is repeated; it is also on line {first}"
                )
            key.tag = _CORE + ("merge" if key.value == "<<" else "str")
            _check(value, (*path, key.value), lines, _line(key), text)
    else:
        _check_commas(node, text)
        for index, item in enumerate(node.value):
            _check(item, (*path, index), lines, _line(item), text)


def _check_commas(node: Node, text: str) -> None:
    """Within brackets, YAML cuts `0,001` and `20,000` in two. Refuse that, but not a plain `[128,256]`."""
    is_mapping = isinstance(node, MappingNode)
    parts = list(itertools.chain(*node.value)) if is_mapping else node.value
    pairs = list(itertools.pairwise(parts))
    has_spaced_commas = any(right.start_mark.index > left.end_mark.index + 1 for left, right in pairs)
    has_several_zeros = sum(part.value == "0" for part in parts) > 1  # as in [0,5,0,9]
    suspect = is_mapping or has_spaced_commas or has_several_zeros
    for left, right in pairs:
        typed = _SPLIT_NUMBER.fullmatch(text, left.start_mark.index, right.end_mark.index)
        if typed and (suspect or re.match("0[0-9]", right.value)):
            advice = f"{HOW_TO_WRITE}, and put a space after a comma between two"
            raise LineError(_line(left), f"the comma cuts {brief(typed[0])} into two numbers; {advice}")


def _check_tag(node: Node) -> None:
    if node.tag not in _PLAIN | _TEXT:
        tag = str(node.tag).replace(_CORE, "!!")[:100]
        raise LineError(_line(node), f"the tag {tag!r} is not allowed: this file holds plain values only")


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _without_nulls(value: Any, keep_nulls: bool = False) -> Any:
    """A copy, so that aliases share no list. A `null` stays in a class's arguments and a sweep's changes."""
    if isinstance(value, dict):
        return {
            key: _without_nulls(item, keep_nulls or key in ("set", "cases") or key.endswith("_kwargs"))
            for key, item in value.items()
            if item is not _EMPTY and (item is not None or keep_nulls)
        }
    if isinstance(value, list):
        return [_without_nulls(item, keep_nulls) for item in value]
    return None if value is _EMPTY else value
