"""Chooses among a model's directions, given the languages that the user or a file names."""

from collections.abc import Sequence

from nmt.datatypes import Direction
from nmt.errors import ConfigError
from nmt.text import languages

_FLAGS = ("--source-lang", "--target-lang")


def matching_directions(wanted: Direction, directions: Sequence[Direction]) -> list[Direction]:
    """The directions that match the wanted one most closely. An unknown language matches any."""
    ranks = {}
    for direction in directions:
        sides = zip(wanted, direction, strict=True)
        closeness = [languages.closeness(a, b) for a, b in sides if a and b]
        if all(closeness):
            ranks[direction] = sum(closeness)
    return [direction for direction, rank in ranks.items() if rank == max(ranks.values())]


def require_directions(wanted: Direction, directions: Sequence[Direction]) -> list[Direction]:
    """As `matching_directions`, but finding none is an error that lists those there are."""
    if found := matching_directions(wanted, directions):
        return found
    named = zip(_FLAGS, wanted, strict=True)
    asked = " and ".join(f"{flag} is {code}" for flag, code in named if code)
    raise ConfigError(
        f"{asked}, but this model translates {describe_directions(directions)}. Choose from "
        "those, or use another model."
    )


def choose_direction(wanted: Direction, directions: Sequence[Direction]) -> Direction:
    """The one direction that matches. If several do, the error names the flags that would tell."""
    found = require_directions(wanted, directions)
    if len(found) > 1:
        sides = zip(_FLAGS, common_languages(found), strict=True)
        flags = " and ".join(flag for flag, code in sides if not code)
        raise ConfigError(
            f"This model translates {describe_directions(found)}. Choose one with {flags}."
        )
    return found[0]


def same_direction(first: Direction, second: Direction) -> bool:
    """Should corpora in these directions be trained as one? de is de-DE, but pt-BR is not pt-PT."""
    return all(
        languages.closeness(a, b) >= languages.Closeness.COMPATIBLE if a and b else a == b
        for a, b in zip(first, second, strict=True)
    )


def common_languages(directions: Sequence[Direction]) -> Direction:
    """On each side, the language that all the directions have, or None if they differ."""
    sides = zip(*directions, strict=True)
    return Direction(*(side[0] if len(set(side)) == 1 else None for side in sides))


def describe_directions(directions: Sequence[Direction]) -> str:
    return ", ".join(f"{source or '?'} into {target or '?'}" for source, target in directions)
