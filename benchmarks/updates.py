"""Makes updates of the multi30k-de-en recipe on request, with whichever nmt is on the path.

updates.py FOLDER THREADS reads a number of updates from each line, and answers with their tokens
and seconds. It reaches into the training loop, by the names that this and earlier commits use.
"""

import os
import sys
import time

import nmt
from nmt.training.loop import Trainer

update = Trainer._update  # noqa: SLF001


def serve(trainer):
    state = getattr(trainer, "state", None) or trainer.at
    for count in sys.stdin:
        if cores := trainer._cores:  # noqa: SLF001
            # The other run has just had its turn on them.
            (getattr(cores, "restart", None) or cores.forget)()
        tokens, started = state.tokens, time.perf_counter()
        for _ in range(int(count)):
            update(trainer)
            state.fraction = state.step / trainer.schedule.steps
        print(state.tokens - tokens, time.perf_counter() - started, flush=True)
    os._exit(0)


if __name__ == "__main__":
    Trainer._update = serve  # noqa: SLF001
    nmt.train(recipe="multi30k-de-en", out=sys.argv[1], threads=int(sys.argv[2]), epochs=30)
