import json
import os
import shutil
from pathlib import Path

import hypothesis
import pytest
from helpers import PAIRS, write_pairs

import nmt
from nmt.cli.main import main
from nmt.fast import loader

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate, hypothesis.Phase.shrink],
)
hypothesis.settings.load_profile("seeded")


def pytest_runtest_setup(item):
    """In CI, kernels that fail to build are no reason to skip."""
    if os.environ.get("CI"):
        return
    if item.get_closest_marker("compiler") and not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    if item.get_closest_marker("kernels") and not loader.load("search"):
        pytest.skip(loader.failure("search"))


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tiny models gain nothing from more, and stall on a busy machine."""
    import torch

    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def data():
    root = os.environ.get("NMT_DATA")
    if not root or not Path(root, "ptb").is_dir():
        pytest.skip("NMT_DATA does not name a folder with the public corpora")
    return Path(root)


@pytest.fixture(scope="session")
def trained_model(tmp_path_factory):
    """The folder of a translator that has learned the demo's grammar. It has no memory.

    Its sibling folder has its outputs alone.
    """
    folder = tmp_path_factory.mktemp("model")
    files = {
        split: write_pairs(folder / split, PAIRS[rows])
        for split, rows in (
            ("test", slice(60)),
            ("valid", slice(60, 100)),
            ("train", slice(100, None)),
        )
    }
    settings = {"model": {"size": 48}, "training": {"slot_rate": 0.3}}
    nmt.train(out=folder / "de-en", epochs=4, **files, **settings)
    (folder / "de-en.corpus/memory.sqlite").unlink()
    results = json.loads((folder / "de-en/results.json").read_bytes())
    del results["memory"], results["directions"][0]["memory"]
    (folder / "de-en/results.json").write_text(json.dumps(results))
    return folder / "de-en"


@pytest.fixture(scope="session")
def model(trained_model):
    return trained_model


@pytest.fixture(scope="session")
def reverse_model(tmp_path_factory):
    """A poorer one, from English to German."""
    folder = tmp_path_factory.mktemp("reverse")
    files = write_pairs(folder / "train", PAIRS[100:700])[::-1]
    nmt.train(files, folder / "en-de", epochs=2, memory=False, model={"size": 32})
    return folder / "en-de"


@pytest.fixture(scope="session")
def translator(model):
    return nmt.Translator.load(model)


@pytest.fixture
def folder(model, tmp_path):
    """A copy of that model, which a test may change."""
    return shutil.copytree(model, tmp_path / "model")


@pytest.fixture
def cli(capsys):
    """Runs a command and gives its output. A refusal must be one line, and gives that."""

    def run(*arguments, status=0):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == status, capsys.readouterr().err
        captured = capsys.readouterr()
        run.errors = captured.err
        if status:
            assert captured.err.count("nmt: error: ") == 1
            return captured.err.splitlines()[-1]
        return captured.out

    return run
