import csv
import random

import numpy as np
import pytest
from helpers import TINY, write_pairs

import nmt
from nmt.corpus.demo_corpus import synthetic_pairs
from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Sentences
from nmt.events import Note

PAIRS = list(dict(synthetic_pairs(5000)).items())


def trained(tmp_path, wrong, away=1, **training):
    """The `wrong` rows get another's target. Gives the misaligned rows, the notes and the model."""
    pairs = [(a, PAIRS[i - away][1] if i in wrong else b) for i, (a, b) in enumerate(PAIRS)]
    events, out = [], tmp_path / "model"
    model = nmt.train(
        train=write_pairs(tmp_path / "train", pairs),
        valid=write_pairs(tmp_path / "valid", PAIRS[:2]),
        out=out,
        minutes=0.001,
        model=TINY,
        training=training,
        listener=events.append,
    )
    listed = [
        x
        for path in out.parent.glob(f"{out.name}.corpus/left-out.tsv")
        for x in path.read_text("utf-8").splitlines()
    ]
    rows = csv.DictReader(listed, delimiter="\t")
    left = {int(row["line"]) - 1 for row in rows if row["reason"] == "misaligned"}
    return left, [x for x in events if isinstance(x, Note) and "translations" in x.text], model


def test_misaligned_pairs_are_listed_and_stay_out_of_the_memory(tmp_path):
    wrong = set(random.Random(1).sample(range(len(PAIRS)), len(PAIRS) // 5))
    left, (note,), model = trained(tmp_path, wrong)
    assert len(left & wrong) > 0.8 * len(wrong)
    assert len(left - wrong) < 0.1 * len(wrong)
    assert "--training.no-check-alignment" in note.text
    kept = min(set(range(2, len(PAIRS))) - left)
    origins = [x.origin for (x,) in model.nbest([PAIRS[min(left)][0], PAIRS[kept][0]], 1)]
    assert origins[0] != "memory" and origins[1] == "memory"


@pytest.mark.parametrize(("step", "check"), [(len(PAIRS), True), (5, False)])
def test_a_sound_corpus_or_an_unchecked_one_loses_nothing(tmp_path, step, check):
    assert trained(tmp_path, range(0, len(PAIRS), step), check_alignment=check)[:2] == (set(), [])


def test_files_that_have_slipped_by_a_line_are_refused(tmp_path):
    with pytest.raises(nmt.DataError, match=r"drifted apart from line 1 to 5000.*nmt align"):
        trained(tmp_path, range(len(PAIRS)))


def test_files_in_another_order_get_a_warning(tmp_path):
    left, (note,), _ = trained(tmp_path, range(len(PAIRS)), away=2000)
    assert not left and note.warning and "each line has its translation" in note.text


def test_evidence_is_the_log_of_the_gain_over_usual_chances():
    lexicon = Lexicon(np.array([[1], [0], [0]], np.uint16), np.array([[0.5], [0], [0]], np.float32))
    source, target = Sentences.of([[0, 2], [1]]), Sentences.of([[1, 2], [1]])
    ratios = np.array([(0.5 + 0.5 * 3 + 1) / 2, (0.5 + 1) / 2])
    expected = [np.log(0.3 + 0.7 * ratios).sum(), 0]
    assert lexicon.evidence(source, target, np.ones(3)) == pytest.approx(expected, abs=1e-6)
