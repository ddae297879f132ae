"""Read the tables in words/: one for each facet, with a row for each tag."""

import csv
from functools import cache
from pathlib import Path

from scenetag.vocabulary.facet import Entry, Facet

FACETS = ("kind", "setting", "group", "scene", "subject", "landmark", "condition")

_TABLES = Path(__file__).with_name("words")


@cache
def entries(facet: str) -> tuple[Entry, ...]:
    return tuple(
        Entry(
            row["name"],
            _items(row.get("parents")),
            _items(row.get("aliases")),
            _items(row.get("prompts")),
            row.get("group") or row.get("setting") or "",
            float(row.get("caution") or 0),
        )
        for row in _rows(facet)
    )


@cache
def facets() -> dict[str, Facet]:
    return {name: Facet(entries(name)) for name in FACETS}


def tables() -> list[tuple[str, tuple[Entry, ...]]]:
    """As a model file holds them."""
    return [(facet, entries(facet)) for facet in FACETS]


def background(facet: str) -> list[str]:
    """Prompts that compete with a facet's tags, so that a photo can be none of them."""
    return [row["prompt"] for row in _rows("background") if row["facet"] == facet]


def _rows(table: str) -> list[dict[str, str]]:
    with (_TABLES / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _items(cell: str | None) -> tuple[str, ...]:
    return tuple(cell.split(";")) if cell else ()
