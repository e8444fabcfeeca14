"""The one training loop: update, report, validate, keep the best, checkpoint."""

import math
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nmt.errors import ConfigError
from nmt.events import Listener, Note, Progress, Validation
from nmt.models.networks import load_weights
from nmt.store.raw_folder import CHECKPOINT, LOG, WEIGHTS
from nmt.store.run_folder import RunFolder
from nmt.training import checkpoint
from nmt.training.checkpoint import TrainingState
from nmt.training.core_sharing import CoreSharing
from nmt.training.schedule import Schedule
from nmt.training.step import Stepper, Update
from nmt.training.task import ValidationResult

_REPORT_SECONDS = 0.5
# The loss that is reported is the mean of so many updates.
_LOSS_WINDOW = 50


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
    def __init__(
        self, stepper: Stepper, schedule: Schedule, run: RunFolder, listener: Listener
    ) -> None:
        self.stepper, self.schedule, self.run, self.listener = stepper, schedule, run, listener
        self.task, self.processes, self.config = stepper.task, stepper.processes, stepper.config
        self.state, self._first_step = TrainingState(), 0
        self.average: dict[str, Tensor] = {}
        self._losses: deque[Tensor] = deque(maxlen=_LOSS_WINDOW)
        # The updates since the last checkpoint. They stay tensors, so that no GPU is waited for.
        self._unlogged: list[Update] = []
        self._reported = self._checkpointed = time.monotonic()
        self._cores = CoreSharing() if stepper.arithmetic.kernels else None

    def train(self) -> TrainingState:
        """Train from the folder's checkpoint, if it has one. The best weights end up there."""
        earlier = self.processes.on_main(self.run.earlier)
        self._first_step = earlier["steps"] if earlier else 0
        if saved := self.processes.on_main(self.run.read_checkpoint):
            with self.run.reading(CHECKPOINT):
                self._restore(saved)
            self.listener(
                Note(f"Resuming at update {self.state.step:,} ({self.state.fraction:.0%}).")
            )
        elif earlier:
            self._go_on_from(earlier)
        self.processes.on_main(lambda: self.run.drop_updates_after(self.state.step))
        with _deferring_interrupt() as interrupted:
            while self.state.fraction < 1:
                # The other processes wait here, on their hosts, however long a validation takes.
                between = partial(self._between_updates, self._update(), interrupted)
                self.state.fraction = self.processes.on_main(between)
        return self.state

    def _go_on_from(self, earlier: dict[str, Any]) -> None:
        """A finished run's weights are validated first, so only better ones will replace them."""
        step, seconds, on_main = earlier["steps"], earlier["seconds"], self.processes.on_main
        load_weights(self.task.model, on_main(lambda: self.run.read_arrays(WEIGHTS)))
        # At least one update is made, by which the new results are told from the earlier ones.
        fraction = min(self.schedule.fraction_at(step, seconds), 0.999)
        tokens, log = round(seconds * earlier["tokens_per_second"]), on_main(self._read_log)
        self.state = TrainingState(step, fraction, seconds, tokens, seconds, log=log)
        self.schedule.spent = seconds
        self.listener(Note(f"Going on from the finished run, which is {fraction:.0%} of this one."))
        self.state.best = on_main(lambda: self._validation().merit)
        on_main(self._save)

    def _read_log(self) -> list[dict[str, Any]]:
        return list(self.run.read_records(LOG)) if self.run.has(LOG) else []

    def _between_updates(self, seconds: float, interrupted: threading.Event) -> float:
        """Move the schedule on, report, validate and save as is due, and return the fraction."""
        state, before = self.state, self.state.fraction
        state.fraction = self.schedule.advance(before, state.step, seconds)
        validations = self.schedule.validations(-(-len(self.task) // self.config.accumulate))
        due = int(state.fraction * validations + 1e-9) > int(before * validations + 1e-9)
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
            # Keep time for the last validation, and for a second one of the averaged weights.
            last_validations = 2.3 if self.config.average else 1.3
            self.schedule.reserve = last_validations * (self._checkpointed - now) + 0.3
        if interrupted.is_set():
            raise KeyboardInterrupt
        return state.fraction

    def _update(self) -> float:
        """Make one update, and return the seconds that it took."""
        if self._cores:
            self._cores.adjust()
        state, started = self.state, time.monotonic()
        update = self.stepper.update(state.step, state.fraction, self._first_step)
        self._losses.append(update.loss)
        if self.processes.is_main:
            self._unlogged.append(update)
        if state.fraction >= 1 - self.config.average:
            state.averaged += 1
            for name, weight in self.task.model.state_dict().items():
                if name not in self.average:
                    self.average[name] = weight.clone()
                self.average[name].lerp_(weight, 1 / state.averaged)
        seconds = time.monotonic() - started
        state.step, state.tokens = state.step + 1, state.tokens + update.tokens
        state.update_seconds += seconds
        return seconds

    def _loss(self) -> float:
        loss = torch.stack(list(self._losses)).mean().item()
        if not math.isfinite(loss):
            raise ConfigError(
                f"Training diverged by update {self.state.step}. Run it into a new folder with a "
                "lower --training.learning-rate."
            )
        return loss

    def _report(self) -> None:
        state = self.state
        left = state.update_seconds * (1 - state.fraction) / max(state.fraction, 1e-9)
        if self.schedule.seconds:
            left = max(0.0, self.schedule.seconds - self.schedule.elapsed())
        speed = state.tokens / state.update_seconds
        self.listener(
            Progress(state.fraction, self.stepper.epoch(state.step), self._loss(), speed, left)
        )

    def _validate(self) -> None:
        self._validate_weights()
        if self.state.fraction >= 1 and self.average:
            self.task.model.load_state_dict(self.average)
            self._validate_weights()

    def _validation(self) -> ValidationResult:
        self.task.model.eval()
        with torch.no_grad():
            return self.task.validate()

    def _validate_weights(self) -> None:
        state, model, result = self.state, self.task.model, self._validation()
        best = state.best is None or result.merit is None or result.merit > state.best
        if best:
            state.best = result.merit
            self.run.write_arrays(
                WEIGHTS, {k: v.cpu().numpy() for k, v in model.state_dict().items()}
            )
        epoch, seconds = self.stepper.epoch(state.step), self.schedule.elapsed()
        record: dict[str, Any] = {
            "step": state.step,
            "epoch": epoch,
            "seconds": seconds,
            "loss": self._loss(),
        }
        record["weight_decay"] = self.stepper.weight_decay(state.step, state.fraction)
        record |= {"directions": result.directions} if result.directions else {}
        state.log.append(record | result.scores | {"best": best})
        self.run.write_records(LOG, state.log)
        self.listener(Validation(state.step, epoch, seconds, result.scores, best, result.samples))

    def _save(self) -> None:
        self.state.seconds = self.schedule.elapsed()
        groups = {
            "model": self.task.model.state_dict(),
            "optimizer": self.stepper.optimizer.state(),
            "average": self.average,
            "carried": {f"{i:03}": tensor for i, tensor in enumerate(self.task.carried)},
        }
        self._log_updates()
        self.run.write_checkpoint(checkpoint.pack(self.state, groups))

    def _log_updates(self) -> None:
        first = self.state.step - len(self._unlogged) + 1
        records = [
            {"step": step, "loss": round(float(loss), 4), "gradient_norm": float(f"{norm:.4g}")}
            for step, (loss, norm, _) in enumerate(self._unlogged, first)
        ]
        self.run.append_updates(records)
        self._unlogged = []

    def _restore(self, data: bytes) -> None:
        self.state, groups = checkpoint.unpack(data)
        device = self.stepper.arithmetic.device
        self.task.model.load_state_dict(groups["model"])
        self.stepper.optimizer.restore(groups["optimizer"])
        self.average = {k: v.to(device, copy=True) for k, v in groups.get("average", {}).items()}
        self.task.carried = [v.to(device) for _, v in sorted(groups.get("carried", {}).items())]
        self.schedule.spent = self.state.seconds
