import math
import subprocess
import sys
import tracemalloc
import unicodedata

import pytest
from helpers import ENGLISH, GERMAN, records, write_lines
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

import nmt
from nmt.metrics.perplexity import Likelihood
from nmt.metrics.scores import score_systems


@pytest.mark.parametrize(
    ("system", "references", "bleu", "chrf"),
    [
        ("de-en.hyp.Lan-Bridge.en", ["de-en.ref.A.en"], 33.4488, 58.4829),
        ("de-en.hyp.Lan-Bridge.en", ["de-en.ref.A.en", "de-en.ref.B.en"], 50.1395, 66.1621),
        ("de-en.hyp.PROMT.en", ["de-en.ref.A.en"], 32.5068, None),
        ("de-en.hyp.LT22.en", ["de-en.ref.A.en"], 26.0071, None),
        ("en-zh.hyp.Online-B.zh", ["en-zh.ref.A.zh"], 49.1039, 44.3515),
    ],
)
def test_wmt22s_official_figures(cli, data, system, references, bleu, chrf):
    first, *rest = (data / f"wmt22/generaltest2022.{name}" for name in (system, *references))
    (found,) = records(cli("score", first, "--ref", *rest, "--json"))
    assert found["bleu"] == pytest.approx(bleu, abs=1e-3)
    assert chrf is None or found["chrf"] == pytest.approx(chrf, abs=1e-3)


@pytest.mark.parametrize("language", ["zh", "zh-CN", "ZH_tw", "cmn", None])
def test_chinese_gets_its_tokenizer(language):
    scores = nmt.score(["我们今天去公园散步"], ["我们今天去公园跑步"], target_lang=language)
    assert "tok:zh" in scores.signature
    assert scores.bleu > 50


def test_misshapen_references_are_refused():
    for references in (["a", "b", "c"], [["a", "x", "y"], ["b", "x", "y"]], []):
        with pytest.raises(nmt.DataError):
            nmt.score(["a", "b"], references)


def test_significance(cli, tmp_path):
    truth = write_lines(tmp_path / "ref", ENGLISH[:100])
    good = write_lines(tmp_path / "good", ENGLISH[:90] + ENGLISH[200:210])
    bad = write_lines(tmp_path / "bad", ENGLISH[:40] + ENGLISH[200:260])
    first, worse, same = records(cli("score", good, bad, good, "--ref", truth, "--json"))
    assert first["p_value"] is None
    assert worse["p_value"] < 0.01
    assert same["p_value"] == 1
    assert 0 < first["bleu_margin"] < 15
    assert "±" in cli("score", good, bad, "--ref", truth)
    short = write_lines(tmp_path / "short", ENGLISH[:7])
    assert "100 lines" in cli("score", short, "--ref", truth, status=2)


def test_perplexity_per_token_word_and_byte():
    likelihood = Likelihood.of(-12 * math.log(2), 6, ["ä bc"])
    assert likelihood.perplexity == pytest.approx(4)
    assert likelihood.word_perplexity == pytest.approx(16)
    assert likelihood.bits_per_byte == pytest.approx(2)
    assert Likelihood.of(-1, 1, ["我是 Tom"], spaced=False).words == 4


def test_help_scores_and_ngrams_need_no_torch(tmp_path):
    text = write_lines(tmp_path / "text", ENGLISH[:5])
    commands = [
        ["--help"],
        ["score", text, "--ref", text],
        ["lm", "train", "--kind", "ngram", "--train", text, "--out", tmp_path / "lm"],
        ["lm", "evaluate", tmp_path / "lm", "--test", text],
    ]
    for command in commands:
        python = [sys.executable, "-X", "importtime", "-m", "nmt"]
        imports = subprocess.run([*python, *command], capture_output=True, check=True).stderr
        assert b"nmt.cli" in imports
        assert b" torch" not in imports


def test_the_bootstrap_is_sacrebleus():
    truth = ENGLISH[:701]
    systems = [ENGLISH[:n] + ENGLISH[1000 + n : 1701] for n in (500, 495, 300)]
    metrics = {"BLEU": BLEU(references=[truth]), "chrF2": CHRF(references=[truth])}
    named = [(str(index), lines) for index, lines in enumerate(systems)]
    signatures, theirs = PairedTest(named, metrics, None, "bs")()
    for ours, b, c in zip(
        score_systems(systems, [truth], "13a"), theirs["BLEU"], theirs["chrF2"], strict=True
    ):
        assert (ours.bleu, ours.chrf) == (b.score, c.score)
        assert (ours.bleu_margin, ours.chrf_margin) == pytest.approx((b.ci, c.ci), abs=1e-3)
        assert (ours.p_value, ours.chrf_p_value) == (b.p_value, c.p_value)
        assert [ours.signature, ours.chrf_signature] == list(map(str, signatures.values()))


def test_memory_grows_by_a_few_numbers_for_each_line():
    tracemalloc.start()
    score_systems([ENGLISH, ENGLISH[::-1]], [ENGLISH], "none")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6  # sacrebleu's own resamples of these 3,000 lines take 216 MB.


def test_decomposed_text_scores_as_in_sacrebleu_with_a_warning(cli, tmp_path):
    decomposed = [unicodedata.normalize("NFD", line) for line in GERMAN[:50]]
    files = [write_lines(tmp_path / name, x) for name, x in (("a", decomposed), ("b", GERMAN[:50]))]
    (found,) = records(cli("score", files[0], "--ref", files[1], "--json"))
    assert found["bleu"] == BLEU().corpus_score(decomposed, [GERMAN[:50]]).score < 90
    assert "NFD" in cli.errors
    assert nmt.score(decomposed, decomposed).note is None
