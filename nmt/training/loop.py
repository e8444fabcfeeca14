"""The one training loop: update, report, validate, keep the best, checkpoint."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nmt.errors import ConfigError
from nmt.events import Listener, Note, Progress, Validation
from nmt.store.run import Run
from nmt.training import checkpoint
from nmt.training.checkpoint import TrainingState
from nmt.training.cores import CoreSharing
from nmt.training.schedule import Schedule
from nmt.training.step import Stepper

_REPORT_SECONDS = 0.5


@contextmanager
def _deferring_interrupt() -> Iterator[threading.Event]:
    """A first Ctrl-C sets the event, so that the update can finish. A second is raised at once."""
    pressed = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return

    def defer(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


class Trainer:
    def __init__(self, stepper: Stepper, schedule: Schedule, run: Run, listener: Listener) -> None:
        self.stepper, self.schedule, self.run, self.listener = stepper, schedule, run, listener
        self.task, self.processes, self.config = stepper.task, stepper.processes, stepper.config
        self.at = TrainingState()
        self.average: dict[str, Tensor] = {}
        self._losses: list[Tensor] = []
        self._reported = self._checkpointed = time.monotonic()
        self._cores = CoreSharing() if stepper.arithmetic.kernels else None

    def train(self) -> TrainingState:
        """Train from the folder's checkpoint, if it has one. The best weights end up there."""
        if saved := self.processes.on_main(self.run.read_checkpoint):
            with self.run.reading_checkpoint():
                self._restore(saved)
            self.listener(Note(f"Resuming at update {self.at.step:,} ({self.at.fraction:.0%})."))
        with _deferring_interrupt() as interrupted:
            while self.at.fraction < 1:
                # The other processes wait here, on their hosts, however long a validation takes.
                between = partial(self._between_updates, self._update(), interrupted)
                self.at.fraction = self.processes.on_main(between)
        return self.at

    def _between_updates(self, seconds: float, interrupted: threading.Event) -> float:
        """Moves the schedule on, and gives its new fraction."""
        at, before = self.at, self.at.fraction
        at.fraction = self.schedule.advance(before, at.step, seconds)
        validations = self.schedule.validations(-(-len(self.task) // self.config.accumulate))
        due = int(at.fraction * validations + 1e-9) > int(before * validations + 1e-9)
        now = time.monotonic()
        if due or now - self._reported > _REPORT_SECONDS:
            self._report()
            self._reported = now
        if due:
            self._validate()
        overdue = now - self._checkpointed > self.config.checkpoint_seconds
        if due or overdue or interrupted.is_set():
            self._save()
            self._checkpointed = time.monotonic()
        if due:
            taken = self._checkpointed - now
            self.schedule.reserve = (1.3 + bool(self.config.average)) * taken + 0.3
        if interrupted.is_set():
            raise KeyboardInterrupt
        return at.fraction

    def _update(self) -> float:
        """Gives the seconds that it took."""
        if self._cores:
            self._cores.adjust()
        at, started = self.at, time.monotonic()
        loss, tokens = self.stepper.update(at.step, at.fraction)
        self._losses = [*self._losses[-49:], loss]
        if at.fraction >= 1 - self.config.average:
            at.averaged += 1
            for name, weight in self.task.model.state_dict().items():
                if name not in self.average:
                    self.average[name] = weight.clone()
                self.average[name].lerp_(weight, 1 / at.averaged)
        seconds = time.monotonic() - started
        at.step, at.tokens = at.step + 1, at.tokens + tokens
        at.update_seconds += seconds
        return seconds

    def _loss(self) -> float:
        loss = torch.stack(self._losses).mean().item()
        if not math.isfinite(loss):
            raise ConfigError(
                f"Training diverged by update {self.at.step}. Run it into a new folder with a "
                "lower --training.learning-rate."
            )
        return loss

    def _report(self) -> None:
        at = self.at
        left = at.update_seconds * (1 - at.fraction) / max(at.fraction, 1e-9)
        if self.schedule.seconds:
            left = max(0.0, self.schedule.seconds - self.schedule.elapsed())
        speed = at.tokens / at.update_seconds
        self.listener(Progress(at.fraction, self.stepper.epoch(at.step), self._loss(), speed, left))

    def _validate(self) -> None:
        self._validate_weights()
        if self.at.fraction >= 1 and self.average:
            self.task.model.load_state_dict(self.average)
            self._validate_weights()

    def _validate_weights(self) -> None:
        at, model = self.at, self.task.model
        model.eval()
        with torch.no_grad():
            result = self.task.validate()
        best = at.best is None or result.merit is None or result.merit > at.best
        if best:
            at.best = result.merit
            self.run.write_weights({k: v.cpu().numpy() for k, v in model.state_dict().items()})
        epoch, seconds = self.stepper.epoch(at.step), self.schedule.elapsed()
        record: dict[str, Any] = {
            "step": at.step,
            "epoch": epoch,
            "seconds": seconds,
            "loss": self._loss(),
        }
        record["weight_decay"] = self.stepper.weight_decay(at.step, at.fraction)
        record |= {"directions": result.directions} if result.directions else {}
        at.log.append(record | result.scores | {"best": best})
        self.run.write_log(at.log)
        self.listener(Validation(at.step, epoch, seconds, result.scores, best, result.samples))

    def _save(self) -> None:
        self.at.seconds = self.schedule.elapsed()
        groups = {
            "model": self.task.model.state_dict(),
            "optimizer": self.stepper.optimizer.state(),
            "average": self.average,
            "carried": {f"{i:03}": tensor for i, tensor in enumerate(self.task.carried)},
        }
        self.run.write_checkpoint(checkpoint.pack(self.at, groups))

    def _restore(self, data: bytes) -> None:
        self.at, groups = checkpoint.unpack(data)
        device = self.stepper.arithmetic.device
        self.task.model.load_state_dict(groups["model"])
        self.stepper.optimizer.restore(groups["optimizer"])
        self.average = {k: v.to(device, copy=True) for k, v in groups.get("average", {}).items()}
        self.task.carried = [v.to(device) for _, v in sorted(groups.get("carried", {}).items())]
        self.schedule.spent = self.at.seconds
