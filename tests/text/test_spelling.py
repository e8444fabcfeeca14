import pytest
from helpers import GERMAN, PAIRS, TINY, write_lines

import nmt
from nmt.files import read_lines
from nmt.text.spelling import Spelling, is_another_language


@pytest.mark.parametrize("lines", [GERMAN[100:110], ["Собака бежит по парку."]])
def test_monolingual_text_in_another_language_is_refused(tmp_path, lines):
    text = write_lines(tmp_path / "text.txt", lines)
    with pytest.raises(nmt.DataError, match="not written like the corpus's translations"):
        nmt.train(PAIRS[:100], tmp_path / "run", monolingual=text, epochs=1, model=TINY)


@pytest.mark.parametrize(
    ("text", "targets", "sources", "is_other"),
    [
        ("chren/monolingual.en", "chren/train.en", "chren/train.chr", False),
        ("chren/monolingual.chr", "chren/train.chr", "chren/train.en", False),
        (
            "americasnlp/dev.es-oto.oto",
            "americasnlp/train.es-oto.oto",
            "americasnlp/train.es-oto.es",
            False,
        ),
        ("europarl/newstest2013.fr", "chren/train.en", "chren/train.chr", True),
    ],
)
def test_another_subject_or_spelling_is_no_other_language(data, text, targets, sources, is_other):
    spellings = (Spelling.of(list(read_lines(data / x))[:2000]) for x in (text, targets, sources))
    assert is_another_language(*spellings) == is_other
