"""nmt score"""

from typing import Any

from nmt.cli.display import cell, show, show_json, show_table, warn
from nmt.cli.parsing import Commands, flag, switch


def register(commands: Commands) -> None:
    parser = commands.add("score", run, "BLEU and chrF of any system's output: text, PO or XLIFF")
    parser.add_argument(
        "systems",
        nargs="+",
        metavar="HYP",
        help="translations; any others are tested against the first",
    )
    parser.add_argument(
        "--ref", nargs="+", action="extend", metavar="FILE", required=True, help="references"
    )
    parser.add_argument("--confidence", **switch("give intervals for a single system too"))
    parser.add_argument("--target-lang", **flag("it picks BLEU's tokenizer", "by the script", "L"))
    parser.shared("tokenize", "encoding", "json")


def run(systems: list[str], ref: list[str], json: bool = False, **options: Any) -> None:
    from nmt.metrics.file_scoring import score_files

    results = score_files(systems, ref, **options)
    warn(*(scores.note for scores in results))
    rows = []
    for name, x in zip(systems, results, strict=True):
        if json:
            show_json({"system": name, **x.as_dict(), "p_value": x.p_value})
        elif x.bleu_margin is None:
            show(x)
        else:
            bleu, chrf = (
                f"{x.bleu:.2f} ± {x.bleu_margin:.2f}",
                f"{x.chrf:.2f} ± {x.chrf_margin:.2f}",
            )
            rows.append([name, bleu, cell(x.p_value, ".3f"), chrf, cell(x.chrf_p_value, ".3f")])
    if rows:
        show_table(["system", "BLEU", "p", "chrF", "p"], rows)
        show("± is half a 95% interval; p is from a paired bootstrap test against the first.")
        show(f"BLEU: {results[0].signature}\nchrF: {results[0].chrf_signature}")
