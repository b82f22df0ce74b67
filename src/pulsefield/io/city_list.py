"""Travelling-salesman problems from tables of coordinates or of distances."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..waves import Problem
from .city_columns import named_axes, side_columns, signed
from .spreadsheet import (
    PREAMBLE,
    Row,
    Sheet,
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

_NAMES = ("name", "city", "town", "place", "label", "stop", "site", "id", "node")
_SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean")
_NOTHING = ("", "-", "\u2013", "\u2014", "x", "X")


def read_cities(path: str | PathLike[str], *, decimal: str | None = None) -> Problem:
    """Read a CSV of cities or of distances.

    Cities have a row each, with x, y and perhaps z, or latitude and longitude for kilometres on the globe,
    and perhaps a name. Distances are a square table from row to column, with or without names along its
    edges; one triangle is enough. `decimal` is as in `read_edges`.
    """
    title = Path(path).stem
    with reading_sheet(path, decimal) as sheet:
        if problem := _matrix(sheet, title):
            return problem
        header, rows = _split(sheet.rows)
        if not rows:
            raise InputError("it has a header but no cities; add a row for each")
        sides = side_columns(rows)
        check_headings([cell or "side" * (c in sides) for c, cell in enumerate(header)], rows)
        axes, metric = named_axes(header, tuple(sides)) or (_unnamed_axes(header, rows), "euclidean")
        if not header and len(set(sides.values())) == 2:
            raise bad_line(rows[0].line, " | ".join(rows[0].cells), "add a header, as city,lat,NS,lon,EW")
        taken = [*axes, *(sides if metric == "globe" else ())]
        others = [c for c in range(len(rows[0].cells)) if c not in taken and any(r.cells[c] for r in rows)]
        column = column_named(header, _NAMES, taken)
        if column is None:
            column = next((c for c in others if not is_number(rows[0].cells[c])), 0 if 0 in others else None)
        names = [str(n) if column is None else row.cells[column] or str(n) for n, row in enumerate(rows, 1)]
        if folded(names[-1]) in _SUMMARIES:
            raise bad_line(rows[-1].line, names[-1], "remove that row, or rename it if it is a city")
        points, signs = sheet.numbers(rows, axes), list[int]()
        if metric == "globe":
            points, signs = signed(points, header, rows, axes)
        used = [(header and header[c]) or f"column {c + 1}" for c in (*axes, *signs)]
        return Problem(points, metric=metric, names=names, title=title, columns=used)


def _split(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The header, empty if there is none, and the cities."""
    for index, row in enumerate(rows[:PREAMBLE]):
        if sum(map(is_number, row.cells)) > 1:
            break
        if named_axes(row.cells):
            return row.cells, rows[index + 1 :]
    first, *rest = rows = without_title(rows)
    return (first.cells, rest) if all(is_label(cell) for cell in first.cells if cell) else ([], rows)


def _unnamed_axes(header: list[str], rows: list[Row]) -> list[int]:
    """The columns that mostly hold numbers, less one that counts the rows."""
    sample = rows[:1000]
    axes = [
        c for c in range(len(rows[0].cells)) if 2 * sum(is_number(r.cells[c]) for r in sample) >= len(sample)
    ]
    cure = "give a header with x and y or latitude and longitude, or a square table of distances"
    if len(axes) > 2:
        is_name = _counts([row.cells[axes[0]] for row in rows]) or column_named(header, _NAMES) == axes[0]
        axes = axes[is_name:]
    if len(axes) != 2:  # a third might be a height, a name or a demand
        raise bad_line(rows[0].line, " | ".join(rows[0].cells), cure)
    if header:
        raise InputError(
            f"its columns {' and '.join(repr(header[c]) for c in axes)} may not be coordinates; "
            "if they are, head them x and y, or latitude and longitude"
        )
    for row in rows:
        if any(row.cells[axes[-1] + 1 :]) and is_number(row.cells[axes[-1] + 1]):
            raise bad_line(
                row.line, " | ".join(row.cells), "give it two coordinates, as the other lines have"
            )
    return axes


def _matrix(sheet: Sheet, title: str) -> Problem | None:
    """The table as distances, if it has their shape."""
    rows = without_title(sheet.rows)
    names, width = rows[0].cells[1:], len(rows[0].cells)
    cells: list[Row]
    labelled = len(rows) == width > 2 and _has_names_on_both_edges(rows)
    if not labelled:
        _refuse_near_matrix(rows)
    if labelled:
        key = str if set(names) == {row.cells[0] for row in rows[1:]} else folded
        by_name = {key(row.cells[0]): Row(row.line, row.cells[1:]) for row in rows[1:]}
        cells = [by_name[key(name)] for name in names]
    elif len(rows) == width + 1 and filled(rows[0]) == width and _has_empty_diagonal(rows[1:]):
        names, cells = rows[0].cells, rows[1:]
    elif _is_bare_triangle(cells := sheet.rows[-width:]):
        names = [str(city + 1) for city in range(width)]
    elif len(rows) == width - 1 and _has_empty_diagonal(cells := [Row(r.line, r.cells[1:]) for r in rows]):
        names = [row.cells[0] for row in rows]
    elif _has_empty_diagonal(cells := sheet.rows[-width:]) and len(rows) <= width:
        names = [str(city + 1) for city in range(width)]
    else:
        return None
    if len(cells) < 3:  # could as well be coordinates
        return None
    for city, row in enumerate(cells):
        row.cells[city] = "0"
    matrix = sheet.numbers(cells, range(len(cells)), blanks=True)
    upper = ~np.tri(len(matrix), dtype=bool)
    for half in (upper, upper.T):
        if not np.nan_to_num(matrix[half]).any() and not np.isnan(matrix.T[half]).any():
            matrix[half] = matrix.T[half]
    if (wrong := ~(matrix >= 0)).any():
        origin, destination = divmod(int(wrong.argmax()), len(matrix))
        cure = f"give a distance of zero or more from {names[origin]!r} to {names[destination]!r}"
        raise bad_line(cells[origin].line, cells[origin].cells[destination], cure)
    return Problem(matrix=matrix, names=names, title=title)


def _is_bare_triangle(rows: list[Row]) -> bool:
    """Its first row, a lone zero, looks like a title, and its first column then like names."""
    return filled(rows[0]) == 1 and bool(rows[0].cells[0]) and _has_empty_diagonal(rows)


def _has_names_on_both_edges(rows: list[Row]) -> bool:
    corner, *names = rows[0].cells
    edges = names, [row.cells[0] for row in rows[1:]]
    if not any(
        len(across := set(map(key, edges[0]))) == len(names) and across == set(map(key, edges[1]))
        for key in (str, folded)
    ):
        return False
    # The edges of a symmetric table without names agree too, but its corner is part of the diagonal.
    if is_number(corner) and all(map(is_number, names)):
        return False
    return corner != rows[1].cells[1] or not all(map(is_number, names)) or _counts(names)


def _refuse_near_matrix(rows: list[Row]) -> None:
    """Name the odd one out where most headings are also the names of rows."""
    across = {folded(name) for name in rows[0].cells[1:] if is_label(name)}
    down = {folded(row.cells[0]) for row in rows[1:]}
    if len(across & down) > max(1, len(across) / 2):
        cure = "a table of distances needs each name once across its top and once down its side"
        for row in rows[1:]:
            if folded(row.cells[0]) not in across:
                raise bad_line(row.line, row.cells[0], cure)
        raise bad_line(rows[0].line, min(across - down, default=" | ".join(rows[0].cells)), cure)


def _counts(cells: list[str]) -> bool:
    return cells in ([str(start + index) for index in range(len(cells))] for start in (0, 1))


def _has_empty_diagonal(rows: list[Row]) -> bool:
    return len(rows) == len(rows[0].cells) and all(
        row.cells[city] in _NOTHING or not row.cells[city].strip("0.,") for city, row in enumerate(rows)
    )
