"""The C compiles for every processor that it has code for, and its boundary is checked."""

import itertools
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import compiled, network

from nmt.fast import decoder, native
from nmt.fast.arithmetic import training_kernels
from nmt.fast.modules import accelerate

pytestmark = pytest.mark.kernels
FAILING = ("-include", str(Path(__file__).with_name("failing_allocator.h")))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="this is no x86 processor")
@pytest.mark.parametrize(
    "flags",
    [
        "search.c -march=x86-64",
        "search.c -march=haswell",
        "search.c -march=cooperlake",
        "training.c -march=haswell -DINT16=0 -DBFLOAT16=0",
        "training.c -march=haswell -DINT16=1 -DBFLOAT16=0",
        "training.c -march=cooperlake -DINT16=0 -DBFLOAT16=0",
        "training.c -march=cooperlake -DINT16=0 -DBFLOAT16=1",
    ],
)
def test_every_variant_compiles_without_a_warning(tmp_path, flags):
    command = ["cc", "-O1", "-Wall", "-Werror", "-fopenmp", "-c", "-o", tmp_path / "x.o"]
    result = subprocess.run([*command, *flags.split()], cwd=native.SOURCES, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def failures_before_success(monkeypatch, call):
    for number in itertools.count(1):
        monkeypatch.setenv("FAIL_AT", str(number))
        try:
            return number - 1, call()
        except MemoryError:
            assert number < 200


def test_the_decoder_reports_each_allocation_that_fails(monkeypatch):
    model, sources = network(), [[280, 290], [291]]
    search = compiled(model, *FAILING, threads=1)
    count, found = failures_before_success(monkeypatch, lambda: search(sources, 2, 1))
    assert count > 40
    assert found == compiled(model, threads=1)(sources, 2, 1)


def test_training_reports_each_allocation_that_fails(monkeypatch):
    monkeypatch.setenv("FAIL_AT", "0")
    kernels, tokens = training_kernels("float32", *FAILING), torch.tensor([[280, 281]])
    model = network(layers=1, attention=False, bidirectional=False)
    accelerate(model, kernels)

    def step():
        model(tokens, tokens).sum().backward()
        return kernels.bmm(torch.ones(2, 3, 4), torch.ones(2, 4, 5))

    count, products = failures_before_success(monkeypatch, step)
    assert count > 30
    assert (products == 4).all()


def test_what_the_header_does_not_declare_is_refused():
    with pytest.raises(TypeError, match="float64"):
        training_kernels("float32").product(torch.ones(2, 2).double(), torch.ones(2, 2))
    with pytest.raises(TypeError, match="int64"):
        native.Structure("Shortlist", {"tokens": np.zeros(3, np.int64)})
    with pytest.raises(ValueError, match="contiguous"):
        native.Structure("Norm", {"gain": np.zeros(4, np.float32)[::2]})
    with pytest.raises(ValueError, match="zip"):
        decoder.library().call("translate", None, None)


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Builds a small library afresh, with a cache of its own."""
    sources = tmp_path / "sources"
    sources.mkdir()
    (sources / "small.c").write_text("int translate(void) { return 0; }")
    (sources / "wrong.c").write_text("#error unfinished")
    shutil.copy(native.SOURCES / "kernels.h", sources)
    monkeypatch.setattr(native, "SOURCES", sources)
    monkeypatch.setattr(native.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    return native.build.__wrapped__


@pytest.mark.parametrize("length", [0, 1000])
def test_a_damaged_kernel_in_the_cache_is_built_again(build, tmp_path, monkeypatch, length):
    monkeypatch.setattr(native, "Library", Path.read_bytes)
    whole = build("small")
    (kept,) = (tmp_path / "cache").iterdir()
    kept.write_bytes(whole[:length])
    assert build("small") == whole == kept.read_bytes()


def test_no_cache_is_needed_and_a_failure_has_its_true_cause(build, tmp_path):
    (tmp_path / "cache").touch()
    assert build("small") is not None
    assert build("wrong") is None and "unfinished" in native.failure("wrong")
