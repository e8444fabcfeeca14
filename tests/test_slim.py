"""The install for translating only. tests/wheels makes a real one, and this pretends."""

import re
import sys
import tomllib
from pathlib import Path

from slim import slim_commands_work

ROOT = Path(__file__).parents[1]
WHOLE = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
SLIM = re.findall(r"^\w.*", (ROOT / "requirements-translate.txt").read_text("utf-8"), re.MULTILINE)


def test_its_bounds_are_those_of_the_whole():
    assert set(SLIM) < set(WHOLE)


def test_its_commands_need_nothing_else(folder, tmp_path):
    lacking = [re.match(r"\w+", name)[0] for name in set(WHOLE) - set(SLIM)]
    assert "torch" in lacking
    script = f"import sys; sys.modules |= dict.fromkeys({lacking}); import runpy; "
    script += "runpy.run_module('nmt', run_name='__main__')"
    slim_commands_work([sys.executable, "-c", script], folder, tmp_path)
