"""What a translator predicts at each step while it is fed the reference, as it is in training.

teacher_forcing.py MODEL SOURCE REFERENCE
"""

import math
import sys

import numpy as np

import nmt
from nmt.datatypes import Sentences
from nmt.tokens import BOS, EOS

folder, source, reference = sys.argv[1:]
engine = nmt.Translator.load(folder).engine()
network, subwords = engine.runtime.network, engine.subwords

state = network.start(Sentences.of([subwords.encode(source)]), copies=1)
previous, losses = BOS, []
print(f"{'is fed':16}{'should say':16}{'p':>6}  would say")
for token in [*subwords.encode(reference), EOS]:
    (log_probs,), state = network.step(np.array([previous]), state)
    fed, wanted, likeliest = (subwords.pieces[x] for x in (previous, token, log_probs.argmax()))
    print(f"{fed:16}{wanted:16}{math.exp(log_probs[token]):6.3f}  {likeliest}")
    losses.append(-log_probs[token])
    previous = token  # The reference's token, whatever the model would have said.
print(f"loss {np.mean(losses):.3f}, perplexity {math.exp(np.mean(losses)):.3f}")
