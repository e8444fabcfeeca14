"""The scripts that docs/ideas.md names show what it says they do."""

import runpy
import sys
from pathlib import Path

import pytest
from helpers import ENGLISH, GERMAN

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_a_plain_cells_gradient_vanishes_or_explodes_and_a_gated_ones_does_not(monkeypatch):
    small, large, *gated = (row[-1] for row in run("gradients.py", monkeypatch)["rows"].values())
    assert small < 1e-4 and large > 100
    assert all(0.02 < share < 50 for share in gated)


def test_teacher_forcing_gives_the_score_of_the_reference(monkeypatch, capsys, model, translator):
    losses = run("teacher_forcing.py", monkeypatch, model, GERMAN[0], ENGLISH[1])["losses"]
    assert [-sum(losses)] == pytest.approx(translator.score(GERMAN[:1], ENGLISH[1:2]), abs=1e-3)
    assert capsys.readouterr().out.count("\n") == len(losses) + 2
