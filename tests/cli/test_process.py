"""Commands among pipes, full disks and signals, as a shell runs them."""

import os
import shlex
import signal
import stat
import subprocess
import time

import pytest
from helpers import ENGLISH, GERMAN, NMT, PAIRS, write_lines, write_pairs


@pytest.fixture
def shell(model, tmp_path):
    """Runs a line in which `nmt` is the program and $M a model, beside a.de and a.en."""
    write_pairs(tmp_path / "a", PAIRS[:30])

    def run(line):
        script = f'set -o pipefail; nmt() {{ {shlex.join(NMT)} "$@"; }}; M={model}; {line}'
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 120}
        result = subprocess.run(["bash", "-c", script], **options)
        assert "Traceback" not in result.stderr
        assert "Exception ignored" not in result.stderr
        return result

    return run


@pytest.mark.parametrize("streams", ["2>&1 | true", "2>/dev/full", ">&- 2>&- <&-"])
def test_translating_goes_on_without_its_progress(shell, translator, tmp_path, streams):
    assert shell(f"nmt translate $M a.de -o out {streams}").returncode == 0
    assert (tmp_path / "out").read_text().splitlines() == translator.translate(GERMAN[:30])


def test_training_goes_on_without_its_progress(shell, tmp_path):
    command = "nmt train --train a.de a.en --out run --epochs 2 --model.size 8 2>&1 | head -1"
    assert shell(command).returncode == 0
    assert (tmp_path / "run/results.json").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nmt translate $M a.de >/dev/full", "No space"),
        ("nmt translate $M a.de >&-", "Standard output cannot be written"),
        ("nmt score a.en --ref a.en >&-", "Standard output cannot be written"),
        ("nmt translate $M <&-", "standard input cannot be read"),
        ("nmt translate $M a.de -o x/../a.de", "also an input"),
        ("nmt translate $M a.de >> a.de", "also an input"),
        ("nmt translate $M < a.de >> a.de", "also an input"),
        ("nmt translate $M -o a.de < a.de", "also an input"),
        ("nmt translate $M a.de --target-lang fr", "translates de into en"),
        ("printf 'Ein Hund.\\rEine Katze.\\r' | nmt translate $M", "carriage returns"),
    ],
)
def test_a_result_that_is_not_there_has_status_2(shell, tmp_path, line, message):
    before = (tmp_path / "a.de").read_bytes()
    result = shell(line)
    assert result.returncode == 2
    assert message in result.stderr
    assert (tmp_path / "a.de").read_bytes() == before


def test_a_reader_that_has_enough_is_no_error(shell):
    result = shell("for i in $(seq 200); do cat a.de; done > b.de; nmt translate $M b.de | head -1")
    assert (result.returncode, result.stdout) == (0, ENGLISH[0] + "\n")


def test_a_document_needs_no_room_on_disk(shell, tmp_path):
    write_lines(tmp_path / "a.po", [f'msgid "{GERMAN[0]}"', 'msgstr ""'])
    assert ENGLISH[0] in shell("nmt translate $M a.po; ulimit -f 0; nmt translate $M a.po").stdout
    result = shell("ulimit -f 0; nmt translate $M a.po -o b.po")
    assert (result.returncode, "b.po cannot be written" in result.stderr) == (2, True)
    assert not list(tmp_path.glob("*b.po*"))


def test_an_output_keeps_its_mode(cli, model, tmp_path):
    out = write_lines(tmp_path / "out", ["private"])
    out.chmod(0o600)
    cli("translate", model, write_lines(tmp_path / "in", GERMAN[:1]), "-o", out)
    assert (stat.S_IMODE(out.stat().st_mode), out.read_text()) == (0o600, ENGLISH[0] + "\n")


def test_sigterm_leaves_no_partial_file(model, tmp_path):
    command = [*NMT, "translate", model, "-o", tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not os.listdir(tmp_path):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
        assert process.stderr.read() == b""
    assert not os.listdir(tmp_path)
