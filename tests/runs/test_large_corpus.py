"""A corpus of many blocks is prepared in several processes."""

import subprocess
import sys

import psutil
from helpers import PAIRS, TINY, same_weights

import nmt
from nmt import processes
from nmt.corpus import tokenization
from nmt.events import Working

# It has no guard against being imported, as users' scripts seldom do.
SCRIPT = """
import itertools, time
from nmt.processes import by_blocks
for number in by_blocks(lambda number, _: number, itertools.count(), 2):
    print(number, flush=True)
    time.sleep(60)
"""


def test_the_number_of_processes_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "BLOCK", 16)
    monkeypatch.setattr(tokenization, "BLOCK", 16)
    pairs, events = [*PAIRS[:300], PAIRS[0]], []
    for threads in (1, 2):
        options = {"epochs": 1, "model": TINY, "threads": threads, "listener": events.append}
        nmt.train(pairs, tmp_path / str(threads), **options).export_memory(
            tmp_path / f"{threads}.tsv"
        )
    assert same_weights(tmp_path / "1", tmp_path / "2")
    assert (tmp_path / "1.tsv").read_bytes() == (tmp_path / "2.tsv").read_bytes()
    assert Working(301, None, "pairs read") in events


def test_its_processes_end_when_a_script_is_killed(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as own:
        assert own.stdout.readline() == b"0\n"
        children = psutil.Process(own.pid).children()
        own.kill()
    _, alive = psutil.wait_procs(children, timeout=30)
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
