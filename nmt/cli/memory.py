"""nmt learn and nmt memory"""

from typing import Any

from nmt.cli.display import Display, say, show, show_json
from nmt.cli.parsing import CORPUS, LANGUAGES, TABLE, Commands, flag, switch


def register(commands: Commands) -> None:
    parser = commands.add("learn", learn, "teach a model corrections, with no training")
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote")
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=CORPUS)
    forget = "take back the corrections of these sources; a file with one on each line will do"
    parser.add_argument("--forget", **switch(forget))
    drafts = "also take our own unchanged drafts, and the sure pairs that `align` wrote"
    parser.add_argument("--approve-all", **switch(drafts))
    parser.shared(*LANGUAGES, *TABLE, "encoding", "json")

    parser = commands.add("memory", export, "export a model's memory")
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument(
        "-o", "--output", **flag("a name that ends in .tmx or .tsv", "none", "FILE")
    )
    older = "move all that quotes the corpus from an older release's folder to MODEL.corpus"
    action.add_argument("--move-corpus", **switch(older))
    parser.add_argument("--learned", **switch("only what `learn` added"))
    parser.shared(*LANGUAGES)


def learn(model: str, corpus: list[str], json: bool = False, **options: Any) -> None:
    from nmt.inference.translator import Translator

    with Display() as display:
        learned = Translator.load(model).learn(corpus, listener=display, **options)
    if learned.unreviewed:
        text = (
            f"Passed over, since we aligned them and nobody reviewed them: {learned.unreviewed:,}."
        )
        say(f"{text} Clear the confidence of each that is right, or give --approve-all.")
    if learned.empty:
        say(f"Passed over, since their translation is empty: {learned.empty:,}.")
    if learned.drafts:
        text = f"Passed over, since they are our own drafts, unchanged: {learned.drafts:,}."
        say(f"{text} If someone has reviewed them, give --approve-all.")
    if learned.replaced:
        say(f"Corrections that now have another wording: {len(learned.replaced):,}. They were:")
        for source, target, _ in learned.replaced:
            say(f"  {source!r} → {target!r}")
    if json:
        show_json({"model": model, **vars(learned), "replaced": len(learned.replaced)})
    else:
        show(f"Corrections: {learned.added:,} learned, {learned.taken_back:,} taken back.")


def export(model: str, output: str = "", move_corpus: bool = False, **options: Any) -> None:
    from nmt.inference.translator import Translator

    translator = Translator.load(model)
    if move_corpus:
        from nmt.inference.upgrade import move_corpus_out

        say(f"{model} quotes no corpus now. What does is in {move_corpus_out(translator)}.")
        return
    for note in () if options.get("learned") else translator.notes:
        say(note)
    say(f"Wrote {translator.export_memory(output, **options):,} pairs to {output}.")
