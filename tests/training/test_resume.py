import errno
import os
import signal
import subprocess
import sys
import time

import pytest
from helpers import GERMAN, NMT, PAIRS, TINY, same_weights, snapshot, write_pairs

import nmt
from nmt.cli.main import main
from nmt.events import Validation
from nmt.store.run_folder import RunFolder

FLAGS = ["--epochs", "6", "--model.size", "16", "--training.checkpoint-seconds", "0"]
# Rounding to fewer bits would magnify the different order of sums, and masks differ by process.
REPEATABLE = [
    "--training.precision",
    "float32",
    "--training.dropout",
    "0",
    "--training.accumulate",
    "2",
]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone"]
TORCHRUN += ["--local-addr", "127.0.0.1", "-m", "nmt"]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    files = write_pairs(tmp_path_factory.mktemp("corpus") / "train", PAIRS[:300])
    return ["train", "--train", *map(str, files), *FLAGS]


@pytest.fixture(scope="module")
def whole(command, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    subprocess.run([*NMT, *command, "--out", out], check=True, capture_output=True)
    return out


def started(command, out):
    """A run that has written a checkpoint."""
    # A shell's background job ignores SIGINT, and would hand that on.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        [*command, "--out", out], stderr=subprocess.PIPE, start_new_session=True
    )
    signal.signal(signal.SIGINT, inherited)
    while not (out / "checkpoint.safetensors").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_ends_with_the_same_weights(cli, command, whole, tmp_path, stop, status):
    process = started([*NMT, *command], tmp_path)
    process.send_signal(signal.SIGSTOP)
    assert "Another process" in cli(*command, "--out", tmp_path, status=2)
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    cli(*command, "--out", tmp_path)
    assert "Resuming" in cli.errors
    assert same_weights(tmp_path, whole)
    assert (tmp_path / "updates.jsonl").read_bytes() == (whole / "updates.jsonl").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in whole.iterdir()}


@pytest.mark.parametrize("writes", [0, 3, 40])
def test_a_full_disk_loses_nothing(cli, command, whole, tmp_path, monkeypatch, writes):
    left = iter(range(writes))

    def sync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        assert "No space" in cli(*command, "--out", tmp_path, status=2)
    cli(*command, "--out", tmp_path)
    assert same_weights(tmp_path, whole)


def test_a_finished_run_is_left_alone_and_other_runs_are_refused(cli, command, whole, tmp_path):
    before = snapshot(whole)
    assert "BLEU" in cli(*command, "--out", whole)
    assert "--seed is 1, not 2" in cli(*command, "--seed", 2, "--out", whole, status=2)
    other = write_pairs(tmp_path / "other", PAIRS[1:300])
    assert "data differs" in cli("train", "--train", *other, *FLAGS, "--out", whole, status=2)
    assert "not a training run" in cli(*command, "--out", tmp_path, status=2)
    assert snapshot(whole) == before


EXTRAS = {"subword_dropout": 0.1, "both_directions": 0.5, "r_drop": 1.0, "average": 0.8}


@pytest.mark.parametrize(
    ("train", "corpus", "options"),
    [
        (nmt.train, PAIRS[:150], {"training": EXTRAS | {"softmax_sample": 50}}),
        (nmt.train, PAIRS[:150], {"training": {"optimizer": "adamw", "kernels": False}}),
        (nmt.train_lm, GERMAN[:300], {"kind": "rnn"}),
        (nmt.train_lm, GERMAN[:300], {"kind": "window"}),
    ],
    ids=["extras", "plain", "rnn", "window"],
)
def test_every_task_resumes_exactly(tmp_path, train, corpus, options):
    def interrupt(event):
        if isinstance(event, Validation) and event.epoch > 1.5:
            raise KeyboardInterrupt

    options = options | {"epochs": 3, "model": TINY}
    train(corpus, tmp_path / "a", **options)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path / "b", listener=interrupt, **options)
    assert RunFolder(tmp_path / "b").read_checkpoint()
    train(corpus, tmp_path / "b", **options)
    assert same_weights(tmp_path / "a", tmp_path / "b")


def test_two_processes_equal_one_and_resume_when_killed(cli, command, tmp_path):
    command = [*command, *REPEATABLE, "--epochs", "2"]
    cli(*command, "--out", tmp_path / "one")
    process = started([*TORCHRUN, *command], tmp_path / "two")
    subprocess.run(["pkill", "-9", "-P", str(process.pid)], check=True)
    process.communicate()
    result = subprocess.run([*TORCHRUN, *command, "--out", tmp_path / "two"], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert result.stderr.count(b"Resuming") == result.stdout.count(b"BLEU") == 1
    assert same_weights(tmp_path / "one", tmp_path / "two", 2e-3)


def test_an_error_in_any_process_is_printed(monkeypatch, capsys):
    monkeypatch.setenv("RANK", "3")
    assert main(["train", "--train", "missing.tsv", "--out", "nowhere"]) == 2
    assert "nmt: error in process 3: " in capsys.readouterr().err
