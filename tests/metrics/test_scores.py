import math
import subprocess
import sys

import pytest
from helpers import ENGLISH, records, write_lines

import nmt
from nmt.metrics.perplexity import Likelihood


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
