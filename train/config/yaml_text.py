"""From the bytes of a YAML file, however an editor saved them, to the text that a parser accepts."""

import codecs
import re

TAB_WIDTHS = (2, 4, 8)
INDENTING_TAB = re.compile(r"^ *\t[ \t]*+[^#\n]", re.MULTILINE)

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CODE_FENCE = re.compile(r"^```[A-Za-z]*[ \t]*$", re.MULTILINE)  # copied along with an example
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
# Text copied from a web page has no-break spaces where the page showed indentation.
_PASTED_SPACES = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)


def decode(content: bytes) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with any line ends. Damaged UTF-16 or 32 raises UnicodeError."""
    wide = next((encoding for mark, encoding in _MARKS if content.startswith(mark)), None)
    if wide is None and len(content) > 1 and content[:2].count(0) == 1:
        wide = "utf-16-le" if content[0] else "utf-16-be"
    text = content.decode(wide) if wide else "".join(map(_decode_line, content.splitlines(keepends=True)))
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    return _PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), _CODE_FENCE.sub("", text))


def _decode_line(line: bytes) -> str:
    """Line by line, because a file that two editors have touched can hold both encodings."""
    try:
        return line.decode("utf-8")
    except UnicodeDecodeError:
        return line.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def without_tabs(text: str, width: int) -> str:
    """`text` as an editor with tab stops `width` apart shows its indentation. Other tabs become one space."""
    return _INDENT.sub(lambda indent: indent[0].expandtabs(width), text).replace("\t", " ")
