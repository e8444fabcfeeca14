import importlib
import math
import os

import pytest
from helpers import GERMAN, records

import nmt

TEXT = [*GERMAN[:200], "<s> und </s> und \\<s> und <unk> und <pad> # \\data\\"]
PROBES = [*GERMAN[198:204], "Ein Zebra <s> </s> \\<s> <unk> <pad>", ""]
SMALL = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.5\t</s>
-0.4\ta\t-0.25
-1\t<unk>

\\2-grams:
-0.1\t<s> a
-0.2\ta </s>

\\end\\
"""


def exported(folder, **settings):
    model = nmt.train_lm(TEXT, folder / "lm", kind="ngram", **settings)
    model.export(folder / "lm.arpa")
    return model, folder / "lm.arpa"


@pytest.mark.parametrize("smoothing", ["mle", "add-delta", "backoff", "kneser-ney"])
@pytest.mark.parametrize(("order", "units"), [(1, "words"), (4, "words"), (3, "chars")])
def test_round_trip(tmp_path, smoothing, order, units):
    model, path = exported(tmp_path, smoothing=smoothing, order=order, units=units)
    again = nmt.LanguageModel.load(path)
    assert list(map(again.log_prob, PROBES)) == pytest.approx(list(map(model.log_prob, PROBES)))


@pytest.mark.parametrize("smoothing", ["add-delta", "backoff", "kneser-ney"])
@pytest.mark.parametrize("order", [1, 2, 5])
def test_kenlm_gives_our_scores(tmp_path, smoothing, order):
    kenlm = (
        importlib.import_module("kenlm") if os.environ.get("CI") else pytest.importorskip("kenlm")
    )
    model, path = exported(tmp_path, smoothing=smoothing, order=order)
    theirs = kenlm.Model(str(path))
    for line in [*GERMAN[195:215], "Ein Zebra"]:
        assert theirs.score(line) * math.log(10) == pytest.approx(model.log_prob(line), abs=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        "A title\n" + SMALL.replace("\t", "  ").strip(),
    ],
)
def test_another_programs_file(tmp_path, text):
    (tmp_path / "x.arpa").write_bytes(text.encode())
    model = nmt.LanguageModel.load(tmp_path / "x.arpa")
    assert model.log_prob("a b") / math.log(10) == pytest.approx(-0.1 - 0.25 - 1 - 0.5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\\n", "", "line 14: .*cut off"),
        ("2=2", "2=3", "line 15: .*promises 3"),
        ("-0.4", "many", "line 8: expected a log"),
        ("-0.4", "nan", "line 8: expected a log"),
        ("-0.4", "0.4", "line 8: expected a log"),
        ("<s> a", "<s>", "line 12: expected a log"),
        ("<s> a", "<s> b", "line 12: 'b' is not"),
        ("a </s>", "<s> a", "line 13: .*twice"),
        ("\\2-grams", "\\3-grams", "line 11: expected"),
        ("\\data\\", "", "not an ARPA file"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, old, new, message):
    (tmp_path / "x.arpa").write_text(SMALL.replace(old, new))
    with pytest.raises(nmt.DataError, match=message):
        nmt.LanguageModel.load(tmp_path / "x.arpa")


def test_another_spelling_of_unk_and_another_encoding(cli, tmp_path):
    other = SMALL.replace("-1\t<unk>\n", "").replace("-0.5\t</s>", "-1\t<UNK>\n-0.5\t</s>")
    (tmp_path / "a.arpa").write_text(SMALL.replace(" a", " ä").replace("\ta", "\tä"), "latin-1")
    (tmp_path / "b.arpa").write_text(other.replace(" a", " ä").replace("\ta", "\tä"), "latin-1")
    (tmp_path / "x.txt").write_text("ä zebra\n", "latin-1")
    options = ("--test", tmp_path / "x.txt", "--encoding", "latin-1", "--json")
    rows = records(cli("lm", "evaluate", tmp_path / "a.arpa", tmp_path / "b.arpa", *options))
    # <s> ä, then ä's back-off with <unk>, then </s>.
    assert [row["perplexity"] for row in rows] == pytest.approx([10 ** (1.85 / 3)] * 2)
