"""CSV files that a spreadsheet can open without running anything in them."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from trevite.common.files import write_atomically

FORMULA_STARTS = (*"=+-@", *"\uff1d\uff0b\uff0d\uff20")  # the second four are their full-width forms


def write_csv(path: Path, rows: Sequence[Mapping[str, object]], quoted: bool = True) -> None:
    """Write `rows` under every key that any of them has. Text is `quoted`, and numbers are not."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    text = io.StringIO()
    writer = csv.writer(
        text, quoting=csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL, lineterminator="\n"
    )
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    write_atomically(path, text.getvalue().encode(errors="replace"))


def _inert(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    text = str(cell)
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) or text.startswith(("\t", "\r")) else text
