import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from helpers import GERMAN
from slim import slim_commands_work

import nmt
from nmt.fast import builds

# How a library's file begins.
MAGIC = {"mac": b"\xcf\xfa\xed\xfe", "win": b"MZ"}


@pytest.fixture(autouse=True)
def no_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # It would override the emulated one.
    monkeypatch.chdir(tmp_path)


def test_the_install_for_translating_is_small_and_works(slim, folder, tmp_path):
    every_environment = [f"--exclude={name}" for name in ("pip", "setuptools", "pkg_resources")]
    size = int(
        subprocess.check_output(["du", "-sB1", *every_environment, slim.parents[1]]).split()[0]
    )
    print(f"The install takes {size / 1e6:.0f} MB.")
    assert size < 250e6
    slim_commands_work([slim, "-m", "nmt"], folder, tmp_path)


@pytest.mark.parametrize(
    ("processor", "instructions", "training"),
    [
        ("neoverse-n1", "NEON_DOT", {"int8", "float32"}),
        ("cortex-a53", "PORTABLE", set()),
        ("Haswell", "AVX2", {"int8", "int16", "float32"}),
        ("Nehalem", "PORTABLE", set()),
    ],
)
def test_an_emulated_processor_follows_the_reference(
    request, model, processor, instructions, training
):
    if processor.islower():
        python = ["qemu-aarch64", "-cpu", processor, *request.getfixturevalue("arm")]
    else:
        python = ["qemu-x86_64", "-cpu", processor, request.getfixturevalue("slim")]
    command = [*python, Path(__file__).with_name("probe.py"), model]
    lines = GERMAN[:20]
    chosen, errors, found = json.loads(
        subprocess.check_output(command, input="\n".join(lines).encode())
    )
    assert (chosen, set(errors)) == (instructions, training)
    assert all(error < (0.03 if name == "int8" else 1e-3) for name, error in errors.items())
    exact, native = (nmt.Translator.load(model, exact=x).nbest(lines, 1) for x in (True, False))
    assert [text for text, _ in found] == [x.text for (x,) in exact]
    assert [score for _, score in found] == pytest.approx([x.score for (x,) in native], abs=0.01)


@pytest.mark.parametrize(
    "platform",
    ["macosx_11_0_arm64", "macosx_11_0_x86_64", "win_amd64", "win_arm64"],
)
def test_a_wheel_for_another_system_has_every_kernel(wheel, tmp_path, platform):
    zipfile.ZipFile(wheel(platform)).extractall(tmp_path)
    entries = {"processor": b"instruction_sets", "search": b"packed_size"}
    for build in builds.builds_for("aarch64" if "arm" in platform else "x86_64"):
        content = build.find(tmp_path / "nmt/fast/built").read_bytes()
        assert content.startswith(MAGIC[platform[:3]])
        assert entries.get(build.library, b"muon_step") in content
