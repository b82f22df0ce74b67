"""Graphs from tables with a row for each edge."""

from __future__ import annotations

import re
from itertools import pairwise
from os import PathLike

import numpy as np

from ..errors import InputError, check_choice
from ..waves import Graph
from .spreadsheet import (
    PREAMBLE,
    Row,
    check_headings,
    column_named,
    filled,
    folded,
    is_label,
    is_number,
    reading_sheet,
    without_title,
)
from .text import bad_line

_TAILS = ("from", "source", "src", "origin", "start", "tail", "node1", "u", "von")
_HEADS = ("to", "target", "dst", "destination", "dest", "end", "head", "node2", "v", "nach")
_WEIGHTS = (
    *("weight", "cost", "price", "fare", "distance", "length", "dist", "km", "miles"),
    *("time", "duration", "minutes"),
)
_AMOUNT = re.compile(r"(\W{0,2}|[A-Z]{3} )\d[\d.,:\s]*\D{0,8}")
"""A number with a currency sign or a unit, which may be meant as a weight."""
_LITTER = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b]|</?(?:b|i|em|strong)>|&nbsp;|\*\*|\.$")
"""What pasting and exporting leave on a name."""


def read_edges(
    path: str | PathLike[str],
    *,
    directed: bool = True,
    weight: str | None = None,
    decimal: str | None = None,
    exact_names: bool = False,
) -> Graph:
    """Read a CSV edge list. Nodes are named by their text, also where that is a number.

    Columns headed from and to (or source and target) are the nodes; otherwise the first two are. `weight` is
    the heading of the weights, needed if several columns could be them. With none, every edge weighs 1.
    `decimal` is "." or ",", needed only where numbers such as 1,234 leave it open. Names that differ only
    in letter case, spacing, markup or a final stop are refused as likely slips, unless `exact_names` is set.
    """
    with reading_sheet(path, decimal) as sheet:
        header, rows = _split(sheet.rows)
        if not rows:
            raise InputError("it has a header but no edges; add a row for each")
        tail, head = _ends(header) or _unnamed_ends(header, rows)
        if header and any(header[end].lower() in _WEIGHTS for end in (tail, head)):
            raise InputError(
                f"its columns are {', '.join(header)}; head the two with the nodes 'from' and 'to'"
            )
        column = _weight_column(header, rows, (tail, head), weight)
        for row in rows:
            if not (row.cells[tail] and row.cells[head]):
                raise bad_line(row.line, sheet.separator.join(row.cells), "name both nodes of the edge")
        weights = np.ones(len(rows)) if column is None else sheet.numbers(rows, [column])[:, 0]
        if column is not None and weights.min() < 0:
            row = rows[int(np.argmax(weights < 0))]
            raise bad_line(row.line, row.cells[column], "give a weight of zero or more")
        numbers: dict[str, int] = {}
        ends = [numbers.setdefault(row.cells[end], len(numbers)) for row in rows for end in (tail, head)]
        spellings: dict[str, str] = {}
        for name, number in () if exact_names else numbers.items():
            if (first := spellings.setdefault(folded(_LITTER.sub("", name)), name)) != name:
                cure = f"spell it {first!r} as before, or pass --exact-names if they are two nodes"
                raise bad_line(rows[ends.index(number) // 2].line, name, cure)
        return Graph.from_arrays(ends[::2], ends[1::2], weights, list(numbers), directed)


def _ends(header: list[str]) -> tuple[int, int] | None:
    tail = column_named(header, _TAILS)
    head = column_named(header, _HEADS, [tail])
    return None if tail is None or head is None else (tail, head)


def _unnamed_ends(header: list[str], rows: list[Row]) -> tuple[int, int]:
    """Twins such as City A and City B, or else the first two columns after an index with no heading."""
    for column, (one, other) in enumerate(pairwise(map(folded, header[:3]))):
        if one[:-1] and one[:-1] == other[:-1] and one[-1] + other[-1] in ("ab", "12", "01", "ij"):
            return column, column + 1
    if len(header) < 3:
        return 0, 1
    if not header[0]:
        return 1, 2
    first, second, third = ({row.cells[column] for row in rows} for column in range(3))
    may_be_weight = column_named([header[2]], _WEIGHTS) is not None or (
        len(header) == 3 and all(map(is_number, third))
    )
    if second & third and not may_be_weight and (len(first) == len(rows) or not first & second):
        raise InputError(
            f"the nodes may be {header[0]!r} and {header[1]!r}, or {header[1]!r} and {header[2]!r}; "
            "head the right two 'from' and 'to'"
        )
    return 0, 1


def _split(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The header, empty if there is none, and the edges."""
    for index, row in enumerate(rows[:PREAMBLE]):
        # A node may be called "source" too; a third heading then tells the header from an edge.
        edges = rows[index + 1 :] if filled(row) == 2 else []
        if (ends := _ends(row.cells)) and _is_header(row, edges, ends):
            return row.cells, rows[index + 1 :]
        if filled(row) > 2 and any(map(is_number, row.cells)):
            break
    first, *rest = rows = without_title(rows)
    # Two columns of names look the same with a header and without.
    known = any(cell.lower() in (*_WEIGHTS, "from", "to") for cell in first.cells)
    telling = known or filled(first) > 2 or (rest and all(is_number(row.cells[0]) for row in rest))
    return (first.cells, rest) if telling and _is_header(first, rest, (0, 1)) else ([], rows)


def _is_header(row: Row, rest: list[Row], ends: tuple[int, int]) -> bool:
    names = {row.cells[end] for end in ends}
    return all(is_label(cell) or cell == "#" for cell in row.cells if cell) and not any(
        other.cells[end] in names for other in rest for end in ends if other.cells != row.cells
    )


def _may_be_weights(cells: list[str]) -> bool:
    return any(map(is_number, cells)) or all(_AMOUNT.fullmatch(cell) for cell in cells if cell)


def _weight_column(
    header: list[str], rows: list[Row], ends: tuple[int, int], asked: str | None
) -> int | None:
    others = [c for c in range(len(rows[0].cells)) if c not in ends and any(row.cells[c] for row in rows)]
    if not header:
        if asked is not None or len(others) > 1:
            widest = max(rows, key=filled)
            cure = "give just from, to and weight, or add a header that names the columns"
            raise bad_line(widest.line, " | ".join(widest.cells), cure)
        return others[0] if others else None
    check_headings(header, rows)
    if asked is not None:
        headings = {header[column].lower(): column for column in others}
        check_choice("weight column", asked.lower(), headings)
        return headings[asked.lower()]
    labels = [c for c in others if not header[c] or column_named([header[c]], ("id", "index")) is not None]
    named = [c for c in others if column_named([header[c]], _WEIGHTS) is not None]
    plain = [c for c in named if header[c].lower() == "weight"]
    numeric = [c for c in others if c not in labels and _may_be_weights([row.cells[c] for row in rows])]
    blank = [c for c, heading in enumerate(header) if heading.lower() in _WEIGHTS and c not in ends]
    candidates = (
        plain or named or numeric or blank or [c for c in others if c not in labels and len(others) == 1]
    )
    if len(candidates) > 1:
        raise InputError(
            f"the weights may be {' or '.join(repr(header[c]) for c in candidates)}; pass --weight"
        )
    return candidates[0] if candidates else None
