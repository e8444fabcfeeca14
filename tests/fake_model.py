"""Fixtures for tests of text handling, which must not depend on what a small network writes.

A folder's conftest.py imports these in place of the usual `model` and `translator`. The model's
weights are all zero, and every search is `by_dictionary`.
"""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import PAIRS, hypothesis_of

import nmt
from nmt.inference.runtime import Runtime
from nmt.memory.plausibility import random_source
from nmt.pipeline.confidence import Calibration
from nmt.search.rules import Forced
from nmt.store.folder import Folder
from nmt.store.raw_folder import WEIGHTS
from nmt.store.translation_model import TranslationModel

_SENTENCES = dict(PAIRS)
_GLOSSES = """
der:the die:the das:the den:the ein:a eine:a einen:a weil:because hat:has haben:have und:and
hund:dog hunde:dogs katze:cat katzen:cats mann:man männer:men frau:woman kind:child maus:mouse
koch:cook vogel:bird pferd:horse pferde:horses ball:ball boot:boat buch:book blume:flower
sieht:sees sehen:see gesehen:seen malt:paints findet:finds trägt:carries heute:today hier:here
kleine:small kleinen:small große:big großen:big
"""
_WORDS = dict(item.split(":") for item in _GLOSSES.split())


def by_dictionary(subwords):
    """A search that knows the demo's sentences, and translates any other text word by word.

    Slots, punctuation and unknown words stay where they are, and such words lower the score. Each
    further hypothesis has one more word at its start, and a lower score.
    """

    def word(match):
        english = _WORDS.get(match[0].lower(), match[0])
        is_first = not re.search(r"\w", match.string[: match.start()])
        return english.capitalize() if is_first and match[0].istitle() else english

    def hypotheses(source, count):
        text = subwords.decode(source)
        best = _SENTENCES.get(text) or re.sub(r"[^\W\d]+", word, text)
        texts = [best, *(f"{start} {best}" for start in ("Here", "Today", "Sometimes"))]
        doubt = 0.01 + 8 * len(set(re.findall("[a-z]{3,}", text)) & set(best.split()))
        return [hypothesis_of(subwords.encode(x), -doubt - i) for i, x in enumerate(texts[:count])]

    return lambda sources, beam, nbest, *_: [hypotheses(x, nbest) for x in sources]


class FakeSearch:
    """As a reader, it believes any translation of a real source, and the shortest most."""

    def __init__(self, model):
        self._search, self._size = by_dictionary(model.subwords), model.config.size
        self._noise = random_source(model.profiles[0].lexicon, 5000)

    def __call__(self, *arguments):
        return self._search(*arguments)

    def forced(self, sources, targets):
        return [
            Forced(
                hypothesis_of(y),
                np.ones((len(y) + 1, self._size)),
                np.full(len(y) + 1, -5 if x == self._noise[: len(x)] else -0.1),
            )
            for x, y in zip(sources.rows(), targets.rows(), strict=True)
        ]


@pytest.fixture(scope="module", autouse=True)
def dictionary_search(trained_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runtime, "compiled_search", lambda self, _: FakeSearch(self.model))
        yield


@pytest.fixture(scope="session")
def model(trained_model, tmp_path_factory):
    path = shutil.copytree(trained_model.parent, tmp_path_factory.mktemp("fake") / "x")
    folder = Folder(path / trained_model.name)
    stored = TranslationModel.read(folder)
    folder.write_arrays(WEIGHTS, {name: 0 * weight for name, weight in stored.weights.items()})
    stored.write_fitted(replace(stored.profiles[0], calibration=Calibration()), folder)
    return folder.path


@pytest.fixture(scope="module")
def translator(model):
    return nmt.Translator.load(model)
