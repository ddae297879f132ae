"""The tags of one facet, and how they are related."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Entry(NamedTuple):
    name: str
    parents: Sequence[str] = ()
    aliases: Sequence[str] = ()
    prompts: Sequence[str] = ()  # what a picture of it shows; a name that only gathers others has none
    within: str = ""  # a scene's group, or a group's setting
    caution: float = 0  # taken off the log odds of a tag that would fire too often


class Facet:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self.names = list(self.entries)
        self.prompted = [entry.name for entry in entries if entry.prompts]

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The name that each name or alias stands for."""
        return {word: name for name, entry in self.entries.items() for word in (name, *entry.aliases)}

    def lineage(self, name: str) -> set[str]:
        """The name and all its ancestors."""
        return {name}.union(*map(self.lineage, self.entries[name].parents))

    def family(self, name: str) -> str:
        """The oldest ancestor, by way of first parents."""
        parents = self.entries[name].parents
        return self.family(parents[0]) if parents else name


def memberships(rows: Sequence[set[str]], columns: Sequence[str]) -> np.ndarray:
    """A float32 matrix with a one wherever a row holds a column's name."""
    position = {name: number for number, name in enumerate(columns)}
    matrix = np.zeros((len(rows), len(columns)), np.float32)
    for number, names in enumerate(rows):
        matrix[number, [position[name] for name in names]] = 1
    return matrix
