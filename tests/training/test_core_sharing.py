"""Training follows the load on the machine, and that changes no result."""

import itertools
from types import SimpleNamespace

import pytest
import torch
from helpers import ENGLISH, PAIRS, weights

import nmt
from nmt.fast.arithmetic import training_kernels
from nmt.machine import torch_threads
from nmt.training import core_sharing


def test_cores_are_given_up_and_taken_back(monkeypatch):
    now = SimpleNamespace(clock=0.0, own=0.0, busy=0.0)
    clocks = SimpleNamespace(monotonic=lambda: now.clock, process_time=lambda: now.own)
    monkeypatch.setattr(core_sharing, "time", clocks)
    monkeypatch.setattr(core_sharing, "allowed_cores", lambda: {0, 1, 2, 3})

    def cpu_times(percpu):
        """Two further cores, which are not ours, are always busy."""
        return [SimpleNamespace(user=x, system=0) for x in [now.busy / 4] * 4 + [now.clock] * 2]

    monkeypatch.setattr(core_sharing.psutil, "cpu_times", cpu_times)
    with torch_threads(3):
        sharing, found = core_sharing.CoreSharing(), []
        for others in (0, 1.2, 1.7, 3.9, 0.1):
            own = min(torch.get_num_threads(), 4 - others)
            now.clock, now.own, now.busy = now.clock + 1, now.own + own, now.busy + own + others
            sharing.adjust()
            found.append(torch.get_num_threads())
    assert found == [3, 3, 2, 1, 3]


@pytest.mark.parametrize("kind", ["translator", "rnn", "window"])
def test_the_number_of_threads_changes_no_weight(tmp_path, monkeypatch, kind):
    if not training_kernels("int8"):
        pytest.skip("this processor has no training kernels")
    # Torch shares out only large arrays, and these are cut at odd places.
    options = {"epochs": 1, "model": {"size": 100}, "training": {"batch_tokens": 1500}}
    found = []
    for name, counts in (("steady", [1]), ("changing", [2, 3, 1])):
        turns = itertools.cycle(counts)
        monkeypatch.setattr(
            core_sharing.CoreSharing,
            "adjust",
            lambda _, turns=turns: torch.set_num_threads(next(turns)),
        )
        if kind == "translator":
            nmt.train(PAIRS[:600], tmp_path / name, memory=False, **options)
        else:
            nmt.train_lm(ENGLISH[:600], tmp_path / name, kind=kind, **options)
        found.append(weights(tmp_path / name))
    assert [name for name in found[0] if (found[0][name] != found[1][name]).any()] == []
