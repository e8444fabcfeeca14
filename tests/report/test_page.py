import re
import shutil

import lxml.html
from helpers import PAIRS, TINY, sibling

import nmt

HOSTILE = '<script>alert("猫")</script> <img src=x> $\\frac{$'


def test_several_runs_on_one_self_contained_page(cli, model, tmp_path):
    shutil.copytree(model, tmp_path / "copy")
    shutil.copytree(sibling(model), sibling(tmp_path / "copy"))
    cli("report", model, tmp_path / "copy", "-o", tmp_path / "x.html")
    page = lxml.html.parse(tmp_path / "x.html").getroot()
    bleu = nmt.Translator.load(model).results["test"]["bleu"]
    for part in (
        f"{bleu:.2f} ±",
        "1.000",
        "tok:13a",
        "nmt train --train",
        "Worst",
        "source length",
    ):
        assert part in page.text_content()
    assert len(page.xpath("//svg")) == 5
    assert len(page.xpath("//table[@class='map']")) == 4
    assert not re.search(
        r'(src|href)="[^#]|url\([^#]', lxml.html.tostring(page, encoding="unicode")
    )


def test_users_text_stays_text(tmp_path):
    out = tmp_path / "<img src=y>$^$"
    nmt.train(PAIRS[:40], out, test=[(HOSTILE, HOSTILE)], epochs=1, model=TINY)
    page = lxml.html.fromstring((sibling(out) / "report.html").read_text("utf-8"))
    assert not page.xpath("//script | //img")
    assert HOSTILE in page.text_content()
    assert out.name in page.text_content()


def test_without_its_outputs_a_run_still_has_its_scores(cli, folder, tmp_path):
    cli("report", folder, "-o", tmp_path / "x.html")
    text = lxml.html.parse(tmp_path / "x.html").getroot().text_content()
    assert f"{nmt.Translator.load(folder).results['test']['chrf']:.2f}" in text
    assert "unfinished" not in text and "Worst" not in text


def test_an_unfinished_run_and_a_missing_one(cli, model, tmp_path):
    shutil.copytree(model, tmp_path / "run")
    (tmp_path / "run/results.json").unlink()
    cli("report", tmp_path / "run", "-o", tmp_path / "x.html")
    assert "unfinished" in (tmp_path / "x.html").read_text("utf-8")
    assert "does not exist" in cli("report", tmp_path / "none", "-o", tmp_path / "x.html", status=2)
