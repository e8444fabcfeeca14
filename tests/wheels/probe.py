"""Run by an installed nmt with no torch: says what its kernels give for a model and its input."""

import json
import sys

import numpy as np

import nmt
from nmt.fast import builds, loader

processor, errors = loader.load("processor"), {}
for name in ("int8", "int16", "float32"):
    if kernels := loader.load(name):
        a, b = np.random.default_rng(0).standard_normal((2, 301, 301), np.float32)
        c, sizes = np.empty_like(a), {"m": 301, "n": 301, "k": 301, "c_row": 301}
        strides = {"a_m": 1, "a_k": 301, "b_k": 1, "b_n": 301}
        kernels.run("product", {"count": 1}, {"a": a, "b": b, "c": c, **sizes, **strides})
        errors[name] = float((c - a.T @ b.T).std() / c.std())
best = next(x for x in builds.of_library("search") if loader.can_run(x, processor))
model = nmt.Translator.load(sys.argv[1])
found = [(x.text, x.score) for (x,) in model.nbest(sys.stdin.read().splitlines(), 1)]
print(json.dumps([best.instructions, errors, found]))
