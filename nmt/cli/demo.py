"""nmt demo"""

import tempfile
from pathlib import Path
from typing import Any

from nmt.cli.display import Display, say, show
from nmt.cli.lm import show_comparison
from nmt.cli.parsing import Commands, flag

_SPLITS = {"test": slice(200), "valid": slice(200, 400), "train": slice(400, 4400)}


def register(commands: Commands) -> None:
    parser = commands.add("demo", run, "train, translate and score on a small synthetic corpus")
    parser.add_argument("--out", **flag("keep the corpus, models and report here", "none", "DIR"))
    parser.shared("device", "threads")


def run(out: str | None = None, **machine: Any) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _demonstrate(Path(out or scratch), machine)
    if out:
        show(f"\nThe report is {Path(out, 'report.html')}. Try:")
        show(f"  echo 'Heute malt der Koch ein Boot.' | nmt translate {Path(out, 'translator')}")


def _demonstrate(out: Path, machine: dict[str, Any]) -> None:
    from nmt.api import compare_lms, train
    from nmt.corpus.demo_corpus import synthetic_pairs
    from nmt.metrics.scores import Scores
    from nmt.output import write_file
    from nmt.runs.reports import begin_group, write_report
    from nmt.store.raw_folder import REPORT

    begin_group(out, ["translator", "language-models"])
    pairs = synthetic_pairs(_SPLITS["train"].stop)
    files: dict[str, Any] = {}
    for split, rows in _SPLITS.items():
        files[split] = [out / "corpus" / f"{split}.{language}" for language in ("de", "en")]
        for side, path in enumerate(files[split]):
            write_file(path, "".join(pair[side] + "\n" for pair in pairs[rows]))
    say("Training a translator, and language models of the German side.")
    with Display() as display:
        options = {"model": {"size": 64}, "listener": display, **machine}
        translator = train(out=out / "translator", epochs=4, **files, **options)
    german = {split: paths[0] for split, paths in files.items()}
    options = {"model": {"size": 48}, "words": ["Hund", "sieht", "kleine"], **machine}
    comparison = compare_lms(out=out / "language-models", epochs=6, **german, **options)
    write_report([out], out / REPORT)

    show("The corpus is synthetic, made by a small grammar. Real text scores far lower.")
    show("\nSentences that the translator has not seen:")
    for source, reference in pairs[_SPLITS["test"]][:4]:
        show(f"  source     {source}\n  output     {translator.translate(source)}")
        show(f"  reference  {reference}\n")
    show(f"Test: {Scores(**translator.results['test'])}\n")
    show("Language models of the German side:")
    show_comparison(comparison)
