"""Warnings for the user of a model whose training went badly."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from nmt.store.folder import Folder
from nmt.store.raw_folder import REQUEST, RESULTS

# A translator that has learned anything is well under the perplexity of word frequencies alone.
_LEAST_GAIN = 0.8


def unfinished_warnings(folder: Folder) -> list[str]:
    if folder.has(REQUEST) and not folder.has(RESULTS):
        return [
            f"The training of {folder.path} is unfinished, or it diverged, so its output may be "
            "nonsense. Repeat its training command to finish it."
        ]
    return []


def unlearned_warnings(name: object, results: Mapping[str, Any], counts: np.ndarray) -> list[str]:
    """A warning if the model is no better than word frequencies, whose `counts` these are."""
    shares = counts[counts > 0] / counts.sum()
    baseline = math.exp(-(shares * np.log(shares)).sum())
    perplexity = results.get("valid", {}).get("perplexity", 0)
    if perplexity < _LEAST_GAIN * baseline:
        return []
    return [
        f"{name} has a validation perplexity of {perplexity:.4g}, and word frequencies alone have "
        f"{baseline:.4g} on its training text, so its output may be nonsense. Training diverged or "
        "was too short, or the validation text is unlike the training text."
    ]
