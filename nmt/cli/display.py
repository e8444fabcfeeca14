"""Progress on standard error, and results on standard output."""

import json
import math
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

from nmt.events import Event, Note, Progress, Translated, Validation, Working
from nmt.output import writing

if TYPE_CHECKING:
    from nmt.metrics.scores import Scores

_LOG_SECONDS = 15
# Validation during training uses greedy search, and the final scores use a beam.
_VALIDATION_NAMES = {"bleu": "greedy BLEU", "chrf": "greedy chrF"}


class Display:
    """A listener: a bar on a terminal, and a line now and then in a log."""

    def __init__(self, bar: bool = True) -> None:
        self._wants_bar = bar and sys.stderr.isatty()
        self._bar: Any = None
        self._started = self._logged = time.monotonic()
        self._first = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            with suppress(OSError):
                self._bar.stop()

    def __call__(self, event: Event) -> None:
        match event:
            case Note(text, warning):
                say(f"Warning: {text}" if warning else text)
            case Validation():
                scores = (f"{_VALIDATION_NAMES.get(k, k)} {v:.2f}" for k, v in event.scores.items())
                best = " (best)" if event.best else ""
                say(f"Epoch {event.epoch:.1f}: validation {', '.join(scores)}{best}")
                for source, translation in event.samples:
                    say(f"  {source[:200]}\n    → {translation[:200]}")
            case Progress(fraction, epoch, loss, speed, left):
                text = f"epoch {epoch:.1f}, loss {loss:.2f}, {speed:,.0f} tokens/s"
                self._advance(fraction, f"{text}, {_clock(left)} left", self._first)
                self._first = False
            case Translated(done, total):
                speed = done / (time.monotonic() - self._started)
                text = f"{done:,} lines, {speed:,.0f} a second"
                text += f", {_clock((total - done) / speed)} left" if total else ""
                self._advance(done / total if total else None, text, done == total)
            case Working(done, total, unit):
                text = f"{done:,} of {total:,} {unit}" if total else f"{done:,} {unit}"
                self._advance(done / total if total else None, text, False)

    def _advance(self, fraction: float | None, text: str, urgent: bool) -> None:
        if self._wants_bar:
            self._bar = self._bar or _start_bar()
            total = None if fraction is None else 1
            self._bar.update(
                self._bar.task_ids[0], total=total, completed=fraction, description=text
            )
        elif urgent or time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            say(text if fraction is None else f"{fraction:4.0%} {text}")


def _start_bar() -> Any:
    from rich import console, progress

    columns = (progress.BarColumn(20), progress.TaskProgressColumn(), "{task.description}")
    stderr = console.Console(stderr=True)
    bar = progress.Progress(*columns, console=stderr, transient=True, redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def say(text: str) -> None:
    """Write to standard error. If that fails, the work goes on without its progress being shown."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def warn(*warnings: str | None) -> None:
    for warning in dict.fromkeys(filter(None, warnings)):
        say(f"Warning: {warning}")


def show(text: object = "") -> None:
    with writing("Standard output"):
        print(text)


def show_json(record: Mapping[str, Any]) -> None:
    """JSON has no infinity, so that becomes null."""
    finite = {k: None if v in (math.inf, -math.inf) else v for k, v in record.items()}
    show(json.dumps(finite, ensure_ascii=False))


def cell(value: Any, pattern: str = ",.2f") -> str:
    return "–" if value is None else format(value, pattern)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from tabulate import tabulate

    sides = ["left"] + ["right"] * (len(headings) - 1)
    show(tabulate(list(rows), headings, disable_numparse=True, colalign=sides))


def show_baselines(scores: "Scores") -> None:
    rows = [
        [title, cell(bleu), cell(chrf), cell(exact, ".1%"), *map(cell, bare)]
        for title, (bleu, chrf, exact, *bare) in scores.beside_baselines()
    ]
    if rows:
        headings = ["", "BLEU", "chrF", "exact", "BLEU without placeholders", "chrF without"]
        show_table(headings[: len(rows[0])], rows)
