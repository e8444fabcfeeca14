"""What long jobs tell a listener. The library itself prints nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Note:
    """Something that the user should know."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class Progress:
    """Where training stands after an update."""

    fraction: float
    epoch: float
    loss: float
    tokens_per_second: float
    seconds_left: float


@dataclass(frozen=True)
class Validation:
    """Scores on the validation set. `samples` holds (source, translation) pairs."""

    step: int
    epoch: float
    seconds: float
    scores: dict[str, float]
    best: bool
    samples: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Translated:
    """How many of a file's lines are done. A pipe has no total."""

    done: int
    total: int | None


@dataclass(frozen=True)
class Working:
    """How far a long step has come, in a `unit` such as "pairs read". The total may be unknown."""

    done: int
    total: int | None
    unit: str


Event = Note | Progress | Validation | Translated | Working
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener that says nothing."""
