"""Warnings for the user of a model whose training went badly."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from nmt.store.folder import Folder
from nmt.store.raw_folder import REQUEST, RESULTS

# A translator that has learned anything is well under the perplexity of word frequencies alone.
_LEAST_GAIN = 0.8
_BLEU_NOISE = 1.0  # Between distant languages both BLEU scores are near 0, and chrF must tell.


def unfinished_warnings(folder: Folder) -> list[str]:
    if folder.has(REQUEST) and not folder.has(RESULTS):
        return [
            f"The training of {folder.path} is unfinished, or it diverged, so its output may be "
            "nonsense. Repeat its training command to finish it."
        ]
    return []


def unlearned_warnings(name: object, results: Mapping[str, Any], counts: np.ndarray) -> list[str]:
    """Warnings if the model is no better than the words' `counts`, or than copying."""
    shares, valid = counts[counts > 0] / counts.sum(), results.get("valid", {})
    baseline, warnings = math.exp(-(shares * np.log(shares)).sum()), []
    if (perplexity := valid.get("perplexity", 0)) >= _LEAST_GAIN * baseline:
        warnings.append(
            f"{name} has a validation perplexity of {perplexity:.4g}, and word frequencies alone "
            f"have {baseline:.4g} on its training text, so its output may be nonsense. Training "
            "diverged or was too short, or the validation text is unlike the training text."
        )
    if verdict := worse_than_copying(valid):
        warnings.append(f"{name} {verdict}")
    return warnings


def worse_than_copying(scores: Mapping[str, Any]) -> str | None:
    """What to say of a model with these scores, if its source scores higher than its output."""
    copy = (scores.get("baselines") or {}).get("copy")
    if not copy or (
        scores["chrf"] >= copy["chrf"] and scores["bleu"] >= copy["bleu"] - _BLEU_NOISE
    ):
        return None
    return (
        f"is unusable on such text: it scores BLEU {scores['bleu']:.1f} and chrF "
        f"{scores['chrf']:.1f}, and copying the source scores {copy['bleu']:.1f} and "
        f"{copy['chrf']:.1f}. Train for longer or on more pairs of such text, start from a larger "
        "model with --init, and check that the pairs are aligned and the right way round."
    )
