"""Finding a build of the kernels, making one, and going without."""

import os
import platform
import subprocess
from pathlib import Path

import pytest
from helpers import ENGLISH, GERMAN, NMT, PAIRS, TINY, write_pairs

from nmt.fast import builds, loader

PROCESSOR = builds.of_library("processor")[0]


@pytest.mark.compiler
@pytest.mark.skipif(platform.machine() != "x86_64", reason="this is no x86 processor")
def test_the_system_compiler_accepts_every_build_without_a_warning():
    for build in builds.builds_for("x86_64"):
        command = ["cc", *build.arguments, "-Wall", "-Werror", "-fsyntax-only"]
        result = subprocess.run(command, cwd=builds.SOURCES, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()


@pytest.mark.kernels
@pytest.mark.skipif(platform.system() != "Linux", reason="only Linux lists them")
def test_the_instructions_are_those_that_the_system_lists():
    listed, processor = Path("/proc/cpuinfo").read_text().split(), loader.load("processor")
    for name in ("avx2", "avx_vnni", "avx512_vnni", "avx512_bf16", "neon_dot"):
        runs = loader.can_run(builds.Build("search", name.upper()), processor)
        assert runs == (name.replace("neon_dot", "asimddp") in listed), name


@pytest.fixture
def afresh(tmp_path, monkeypatch):
    """Opens a build with no package's kernels, and a cache of its own."""
    monkeypatch.setattr(builds, "BUILT", tmp_path / "built")
    monkeypatch.setattr(loader.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(loader, "library", loader.library.__wrapped__)
    return loader.library


@pytest.mark.compiler
@pytest.mark.parametrize("length", [0, 1000])
def test_a_damaged_kernel_is_built_again(afresh, tmp_path, monkeypatch, length):
    monkeypatch.setattr(loader, "Library", Path.read_bytes)
    whole = afresh(PROCESSOR)
    (kept,) = (tmp_path / "cache").rglob("*.so")
    builds.BUILT.mkdir()
    for path in (kept, builds.BUILT / kept.name):
        path.write_bytes(whole[:length])
    assert afresh(PROCESSOR) == whole == kept.read_bytes()


@pytest.mark.compiler
def test_no_cache_is_needed_and_a_failure_has_its_true_cause(afresh, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    assert loader.load.__wrapped__("processor") is not None
    monkeypatch.setenv("NMT_CFLAGS", "-include unfinished.h")
    assert loader.load.__wrapped__("processor") is None
    assert "unfinished.h" in loader.failure("processor")


def test_without_kernels_torch_serves_and_the_cause_is_told(model, tmp_path):
    def run(*arguments):
        lacking = os.environ | {"CC": "no-such-compiler", "NMT_CFLAGS": "-DOTHER"}
        given = {"input": GERMAN[0], "env": lacking, "encoding": "utf-8"}
        result = subprocess.run([*NMT, *arguments], capture_output=True, check=True, **given)
        assert "no C compiler called no-such-compiler" in " ".join(result.stderr.split())
        return result.stdout

    assert run("translate", model) == ENGLISH[0] + "\n"
    corpus, small = write_pairs(tmp_path / "a", PAIRS[:40]), ["--model.size", str(TINY["size"])]
    assert "BLEU" in run("train", "--train", *corpus, "--out", tmp_path / "m", "--epochs=1", *small)
