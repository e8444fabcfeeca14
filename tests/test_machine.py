import threading
import time

import pytest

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
