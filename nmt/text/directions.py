"""Which language a model translates into which, and choosing among several such directions."""

from collections.abc import Sequence
from typing import NamedTuple

from nmt.errors import ConfigError
from nmt.text import languages


class Direction(NamedTuple):
    """None is a language that is not known, and so may be any."""

    source: str | None = None
    target: str | None = None

    def __str__(self) -> str:
        return f"{self.source or '?'} to {self.target or '?'}"

    def turned(self) -> "Direction":
        return Direction(self.target, self.source)

    def filled_from(self, other: "Direction") -> "Direction":
        return Direction(self.source or other.source, self.target or other.target)


def fitting(wanted: Direction, directions: Sequence[Direction]) -> list[Direction]:
    """Those that may be the wanted one. Where some have its regions, the others are not."""

    def matches(code: str | None, own: str | None) -> bool:
        return not code or not own or bool(languages.matching(code, [own]))

    def closeness(direction: Direction) -> int:
        both = zip(wanted, direction, strict=True)
        return sum(languages.tag(a) == languages.tag(b) for a, b in both if a and b)

    found = [x for x in directions if all(map(matches, wanted, x))]
    best = max(map(closeness, found), default=0)
    return [direction for direction in found if closeness(direction) == best]


def common(directions: Sequence[Direction]) -> Direction:
    """The languages that all of these have."""
    sides = zip(*directions, strict=True)
    return Direction(*(side[0] if len(set(side)) == 1 else None for side in sides))


def narrowed(wanted: Direction, directions: Sequence[Direction]) -> list[Direction]:
    """As `fitting`, but none is an error that lists those there are."""
    if found := fitting(wanted, directions):
        return found
    named = zip(("--source-lang", "--target-lang"), wanted, strict=True)
    asked = " and ".join(f"{flag} is {code}" for flag, code in named if code)
    raise ConfigError(
        f"{asked}, but this model translates {listed(directions)}. Choose from those, or use "
        "another model."
    )


def chosen(wanted: Direction, directions: Sequence[Direction]) -> Direction:
    """The only one that fits."""
    found = narrowed(wanted, directions)
    if len(found) > 1:
        sides = zip(("--source-lang", "--target-lang"), common(found), strict=True)
        flags = " and ".join(flag for flag, code in sides if not code)
        raise ConfigError(f"This model translates {listed(found)}. Choose one with {flags}.")
    return found[0]


def listed(directions: Sequence[Direction]) -> str:
    return ", ".join(f"{source or '?'} into {target or '?'}" for source, target in directions)
