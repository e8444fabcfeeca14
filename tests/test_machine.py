import threading
import time

import pytest

from nmt import machine
from nmt.machine import in_parallel, outside_python


def test_threads_take_turns_except_out_of_turn():
    both, inside = threading.Barrier(2, timeout=30), []

    def work(items):
        inside.append(items)
        time.sleep(0.01)
        alone = inside == [items]
        inside.remove(items)
        with outside_python():
            both.wait()
        return [(item, alone) for item in items]

    assert in_parallel(work, range(8), int, 2, 2) == [(item, True) for item in range(8)]


def test_a_task_that_fails_out_of_turn_holds_up_no_other():
    def work(items):
        with outside_python():
            return [1 / item for item in items]

    with pytest.raises(ZeroDivisionError):
        in_parallel(work, range(8), int, 2, 1)


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({}, 8),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, monkeypatch, files, threads):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(machine, "allowed_cores", lambda: set(range(8)))
    assert machine.available_threads() == threads
