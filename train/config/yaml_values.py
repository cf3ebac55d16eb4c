"""Builds plain values from a YAML parser's events, within limits, and remembers the line of each.

Nothing is ever constructed from a tag, so no text in a file can run code.
"""

import copy
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from trevite.common.errors import InputError, KeyPath, brief

MAX_DEPTH = 32
MAX_ALIASES = 200
MAX_VALUES = 20_000  # with every alias written out

_CORE_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    None,
    "!",
    *(_CORE_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map")),
}
_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS |= {sign + ".inf": float(sign + "inf") for sign in ("", "+", "-")} | {".nan": float("nan")}
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_WHOLE = re.compile(f"[-+]?{_DIGITS}")
_BASED = re.compile("0x[0-9a-fA-F]+|0o[0-7]+")
_REAL = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 200


class LineError(InputError):
    """A fault on one line of a text."""

    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem
        super().__init__(line, problem)


def scalar(text: str) -> Any:
    """An unquoted value. `3e-4` and `1_000` are numbers, `010` is ten, and `no` and dates are text."""
    if len(text) > _LONGEST_NUMBER:
        return text
    if _WHOLE.fullmatch(text):
        return int(text)
    if _BASED.fullmatch(text):
        return int(text, 0)
    return float(text) if _REAL.fullmatch(text) else _WORDS.get(text.lower(), text)


def read_values(text: str) -> tuple[Any, dict[KeyPath, int]]:
    """The value of a YAML text, and the line of each key and list item. Keys without a value are left out."""
    builder = _Builder(_events(text))
    return builder.document(), builder.lines


def _events(text: str) -> Iterator[Any]:
    line = 1
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            line = event.end_mark.line + 1
            yield event
    except ReaderError as error:
        problem = f"the character U+{error.character:04X} does not belong in a text file"
        raise LineError(text.count("\n", 0, error.position) + 1, problem) from None
    except MarkedYAMLError as error:
        raise _syntax_fault(error) from None
    except (AssertionError, ValueError, OverflowError):
        # The parser lets these out for an unknown %YAML version and for an escape beyond Unicode.
        raise LineError(line, "not valid YAML: a directive or an escape that cannot be read") from None


def _syntax_fault(error: Any) -> LineError:
    problem, context, mark = str(error.problem)[:200], str(error.context), error.problem_mark
    if "escape" in problem:
        problem += "; put a path with backslashes in single quotes"
    elif "mapping values" in problem:
        problem = "a colon out of place; check the indentation, and that the key above has ': ' after it"
    elif "<block end>" in problem or "<document start>" in problem or "'-' indicator" in problem:
        problem = "this does not line up with what is above it; check the indentation"
    elif "simple key" in context:
        problem, mark = "expected 'key: value', with a space after the colon", error.context_mark
    elif error.context_mark is not None and ("flow" in context or "quoted" in context):
        problem, mark = f"a bracket or quote is left open ({problem})", error.context_mark
    return LineError(mark.line + 1 if mark else 1, f"not valid YAML: {problem}")


class _Builder:
    def __init__(self, stream: Iterator[Any]) -> None:
        self.stream = stream
        self.lines: dict[KeyPath, int] = {}
        self.anchors: dict[str, Any] = {}
        self.values = self.aliases = 0

    def document(self) -> Any:
        found = None
        for event in self.stream:
            if isinstance(event, events.NodeEvent):
                value = self.value(event, ())
                if value is not None and found is not None:
                    raise LineError(_line(event), "a second YAML document starts here; a file holds one")
                found = found if value is None else value
        return found

    def value(self, event: Any, path: KeyPath) -> Any:
        self.count(event, len(path))
        self.lines.setdefault(path, _line(event))
        if isinstance(event, events.AliasEvent):
            return self.alias(event, path)
        _refuse_tag(event)
        if isinstance(event, events.MappingStartEvent):
            value: Any = self.mapping(path)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self.value(item, (*path, index)) for index, item in enumerate(self.members())]
        elif event.tag in ("!", _CORE_TAG + "str") or (event.style and event.tag is None):
            value = _text(event)
        else:
            value = scalar(event.value)
        if event.anchor is not None:
            self.anchors[event.anchor] = value
        return value

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self.members():
            if not isinstance(event, events.ScalarEvent):
                raise LineError(_line(event), "a key must be a name, not a list, a mapping or an alias")
            _refuse_tag(event)
            key = _text(event)
            if key in own:
                first = self.lines[(*path, key)]
                raise LineError(_line(event), f"the key {brief(key)} is repeated; it is also on line {first}")
            self.lines[(*path, key)] = _line(event)
            own[key] = self.value(next(self.stream), (*path, key))
        merged = own.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise LineError(self.lines[(*path, "<<")], "'<<' takes a mapping, or a list of mappings")
            for key, value in source.items():
                own.setdefault(key, value)
        return {key: value for key, value in own.items() if value is not None}

    def alias(self, event: Any, path: KeyPath) -> Any:
        self.aliases += 1
        if self.aliases > MAX_ALIASES:
            raise LineError(_line(event), f"over the limit of {MAX_ALIASES} aliases")
        if event.anchor not in self.anchors:
            raise LineError(_line(event), f"the alias {brief('*' + event.anchor)} has no anchor before it")
        self.count_within(event, self.anchors[event.anchor], len(path))
        return copy.deepcopy(self.anchors[event.anchor])

    def count_within(self, event: Any, value: Any, depth: int) -> None:
        if isinstance(value, dict | list):
            for member in value.values() if isinstance(value, dict) else value:
                self.count(event, depth + 1)
                self.count_within(event, member, depth + 1)

    def count(self, event: Any, depth: int) -> None:
        self.values += 1
        if depth > MAX_DEPTH:
            raise LineError(_line(event), f"nested past the limit of {MAX_DEPTH} levels")
        if self.values > MAX_VALUES:
            raise LineError(_line(event), f"over the limit of {MAX_VALUES:,} values, aliases written out")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _text(event: Any) -> str:
    """JSON writes a character beyond 16 bits as two escapes, which the parser leaves apart."""
    return str(event.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _refuse_tag(event: Any) -> None:
    if event.tag not in _PLAIN_TAGS:
        tag = event.tag.replace(_CORE_TAG, "!!")[:100]
        raise LineError(_line(event), f"the tag {tag!r} is not allowed: this file holds plain values only")
