"""Makes updates of the multi30k-de-en recipe on request, with whichever nmt is on the path.

updates.py FOLDER THREADS reads a number of updates from each line, and answers with their tokens
and seconds. It reaches into the training loop, in a way that also fits commit 0e9341f.
"""

import os
import sys
import time

import nmt
from nmt.training.loop import Trainer

update = Trainer._update  # noqa: SLF001


def serve(trainer):
    for count in sys.stdin:
        if cores := getattr(trainer, "_cores", None):
            cores.forget()  # The other run has just had its turn on them.
        tokens, started = trainer.at.tokens, time.perf_counter()
        for _ in range(int(count)):
            update(trainer)
            trainer.at.fraction = trainer.at.step / trainer.schedule.steps
        print(trainer.at.tokens - tokens, time.perf_counter() - started, flush=True)
    os._exit(0)


if __name__ == "__main__":
    Trainer._update = serve  # noqa: SLF001
    nmt.train(recipe="multi30k-de-en", out=sys.argv[1], threads=int(sys.argv[2]), epochs=30)
