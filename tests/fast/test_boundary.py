"""What passes between Python and C is checked, and a lack of memory comes back as an error."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import compiled, network, runnable
from kernel_checks import guides_from

from nmt.config import TrainingConfig
from nmt.datatypes import Sentences
from nmt.fast import loader
from nmt.fast.arithmetic import Arithmetic, training_kernels
from nmt.fast.autograd_functions import Kernels
from nmt.fast.bindings import Structure
from nmt.fast.compiled_search import Shortcuts
from nmt.search.ranking import Ranking
from nmt.search.rules import Constraint, log_probs_of
from nmt.training.optimizer import Optimizer

pytestmark = pytest.mark.kernels


def failing(library):
    header = Path(__file__).with_name("failing_allocator.h")
    return replace(runnable(library)[0], flags=("-O0", "-include", str(header)))


def failures_before_success(monkeypatch, call):
    for number in itertools.count(1):
        monkeypatch.setenv("FAIL_AT", str(number))
        try:
            return number - 1, call()
        except MemoryError:
            assert number < 300


@pytest.mark.compiler
def test_the_decoder_reports_each_allocation_that_fails(monkeypatch):
    models, sources = [network(), network(layers=1)], [[280, 290], [291]]
    monkeypatch.setenv("FAIL_AT", "0")
    search = compiled(*models, library=loader.library(failing("search")), threads=1)
    expected = search(sources, 2, 1)
    count, found = failures_before_success(monkeypatch, lambda: search(sources, 2, 1))
    assert count > 80
    assert found == expected


@pytest.mark.compiler
def test_so_do_guides_and_forcing(monkeypatch):
    model, sources = network(vocabulary=340), [[280, 290], [291], [292]]
    monkeypatch.setenv("FAIL_AT", "0")
    library, guides = loader.library(failing("search")), guides_from(model, [[281, 330]])
    search, pairs = (
        compiled(model, library=library, threads=1, shortcuts=Shortcuts(0)),
        Sentences.of(sources),
    )
    for call in (
        lambda: search(sources, 2, 1, Ranking(), Constraint(), guides),
        lambda: log_probs_of(search, pairs, pairs).tolist(),
    ):
        monkeypatch.setenv("FAIL_AT", "0")
        expected = call()
        count, found = failures_before_success(monkeypatch, call)
        assert count > 30 and found == expected


@pytest.mark.compiler
def test_training_reports_each_allocation_that_fails(monkeypatch):
    kernels, tokens = Kernels(loader.library(failing("float32"))), torch.tensor([[280, 281]])
    model = network(layers=1, attention=False, bidirectional=False)
    arithmetic = Arithmetic(torch.device("cpu"), "float32", kernels)
    arithmetic.prepare(model)
    optimizer = Optimizer(model, TrainingConfig(learning_rate=0.01), arithmetic)

    def step():
        model(tokens, tokens).vectors.sum().backward()
        optimizer.step(1.0, 0.0)

    assert failures_before_success(monkeypatch, step)[0] > 30
    assert all(weight.isfinite().all() for weight in model.parameters())


def test_what_the_header_does_not_declare_is_refused():
    with pytest.raises(TypeError, match="float64"):
        training_kernels("float32").product(torch.ones(2, 2).double(), torch.ones(2, 2))
    with pytest.raises(TypeError, match="int64"):
        Structure("List", {"tokens": np.zeros(3, np.int64)})
    with pytest.raises(ValueError, match="contiguous"):
        Structure("Norm", {"gain": np.zeros(4, np.float32)[::2]})
    with pytest.raises(ValueError, match="zip"):
        loader.load("search").call("packed_size", 1)
