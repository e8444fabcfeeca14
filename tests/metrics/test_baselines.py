"""Scores that don't flatter."""

import polib
import pytest
from helpers import PAIRS, records, write_lines, write_pairs

import nmt


def test_evaluate_shows_what_needs_no_model(cli, folder, tmp_path):
    nmt.Translator.load(folder).learn([("%(a)s Hunde <b>%(b)s</b>", "%(a)s hounds <b>%(b)s</b>")])
    sources, references = zip(
        ("%(a)s Hund <b>%(b)s</b>", "%(a)s hounds <b>%(b)s</b>"), PAIRS[0], strict=True
    )
    test = write_pairs(tmp_path / "x", zip(sources, references, strict=True))
    (found,) = records(cli("evaluate", folder, "--test", *test, "--json"))
    assert "unreliable" in cli.errors
    copy, bare = found["baselines"]["copy"], found["without_placeholders"]
    assert copy["bleu"] == pytest.approx(nmt.score(sources, references).bleu)
    assert (found["exact"], copy["exact"], found["baselines"]["nearest"]["exact"]) == (0.5, 0, 0.5)
    expected = nmt.score(["Hund", sources[1]], ["hounds", references[1]])
    assert bare["copy"]["chrf"] == pytest.approx(expected.chrf)
    assert (found["source_lang"], found["target_lang"]) == ("de", "en")
    assert "copying the source" in cli("evaluate", folder, "--test", *test)


def test_the_report_shows_them_too(model, translator):
    page, scores = (model / "report.html").read_text("utf-8"), translator.results["test"]
    assert f"<td>{scores['baselines']['copy']['chrf']:.2f}</td>" in page
    assert "without_placeholders" not in scores


def catalogue(path, *entries):
    return write_lines(path, [str(polib.POEntry(**entry)) for entry in entries])


def test_score_lines_catalogues_up_by_their_messages(cli, tmp_path):
    entries = [{"msgid": a, "msgstr": b} for a, b in PAIRS[:4]]
    entries[1] |= {"msgid": entries[0]["msgid"], "msgctxt": "other"}
    unfinished = [{"msgid": "A"}, {"msgid": "B", "msgstr": "b", "flags": ["fuzzy"]}]
    reference = catalogue(tmp_path / "ref.po", *unfinished, *entries)
    ours = [entry | {"flags": ["fuzzy"]} for entry in entries[:0:-1]] + [
        entries[0] | {"msgstr": ""}
    ]
    (found,) = records(
        cli("score", catalogue(tmp_path / "a.po", *ours), "--ref", reference, "--json")
    )
    truths = [b for _, b in PAIRS[:4]]
    assert (found["bleu"], found["exact"]) == (nmt.score(["", *truths[1:]], truths).bleu, 0.75)
    assert "BLEU 100" in cli("score", write_lines(tmp_path / "a.en", truths), "--ref", reference)
    fewer = catalogue(tmp_path / "b.po", *entries[1:])
    assert "lacks 1" in cli("score", fewer, "--ref", reference, status=2)


def test_score_reads_xliff(cli, tmp_path):
    sides = '<source>A</source><target state="{}">a b c d</target>'
    unit = f"<xliff><file><trans-unit>{sides}</trans-unit></file></xliff>"
    ours, done = (write_lines(tmp_path / f"{x}.xlf", [unit.format(x)]) for x in ("new", "final"))
    assert "BLEU 100" in cli("score", ours, "--ref", done)
    assert "no finished" in cli("score", done, "--ref", ours, status=2)
