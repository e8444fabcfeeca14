"""nmt evaluate"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nmt.cli.display import Display, say, show, show_baselines, show_json, warn
from nmt.cli.parsing import CORPUS, LANGUAGES, LOADING, TABLE, Commands, switch, take
from nmt.cli.translate import load
from nmt.errors import ConfigError

if TYPE_CHECKING:
    from nmt.datatypes import Entry
    from nmt.inference.engine import Engine

_PAIRS_AT_ONCE = 4096
_ENTRY_KEYS = ("source", "target", "file", "line")


def register(commands: Commands) -> None:
    parser = commands.add("evaluate", run, "BLEU, chrF and perplexity of a translator")
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote")
    parser.add_argument("--test", nargs="+", metavar="CORPUS", required=True, help=CORPUS)
    parser.add_argument(
        "--with-memory", **switch("measure what `translate` gives, not the model alone")
    )
    each = "print each pair's log-probability and perplexity, to filter a corpus by"
    parser.add_argument("--per-line", **switch(each))
    gain = "measure what learning gains, with each ten references as corrections for the rest"
    parser.add_argument("--replay", **switch(gain))
    parser.shared(*LANGUAGES, "glossary", "beam", "as-is", "tokenize")
    parser.shared(*LOADING, *TABLE, "encoding", "json")


def run(
    model: str,
    test: list[str],
    json: bool = False,
    encoding: str = "utf-8",
    with_memory: bool = False,
    per_line: bool = False,
    replay: bool = False,
    glossary: str | None = None,
    tokenize: str | None = None,
    **options: Any,
) -> None:
    from nmt.corpus.sources import CorpusSpec, finished, held_out, read_for_directions
    from nmt.datatypes import Direction
    from nmt.formats.base import ReadOptions
    from nmt.inference import replay as replaying
    from nmt.inference.decode_options import DecodeOptions
    from nmt.inference.diagnostics import worse_than_copying
    from nmt.inference.evaluation import refuse_overlong
    from nmt.text.directions import require_directions

    if per_line and (replay or glossary):
        raise ConfigError("--per-line translates nothing, so it takes no --replay or --glossary.")
    translator, spec = load(model, options), CorpusSpec(tuple(test))
    reading = ReadOptions(**take(options, *LANGUAGES, *TABLE), listener=Display(bar=False))
    decoding = DecodeOptions(**options, memory=with_memory)
    directions = require_directions(reading.direction, translator.directions)
    sets = {
        translator.engine(*stream.direction): finished(held_out(stream, spec))
        for stream in read_for_directions(directions, spec, reading, encoding, "test")
    }
    for engine, entries in sets.items():
        refuse_overlong(entries, engine.subwords)
    for note in translator.notes:
        say(note)
    for engine, entries in sets.items():
        # BLEU's tokenizer depends on the target language, so a model that doesn't know it is told.
        direction = engine.direction.filled_from(Direction(target=reading.target_lang))
        engine = replace(engine, profile=replace(engine.profile, direction=direction))
        warn(*engine.warnings)
        if per_line:
            _show_each(engine, entries, decoding.as_is, json)
            continue
        sources, references = [x.source for x in entries], [x.target for x in entries]
        with_terms = replace(decoding, glossary=engine.glossary(glossary, encoding))
        if replay:
            scores = replaying.evaluate(engine, sources, [references], with_terms, tokenize)
        else:
            scores = engine.evaluate(sources, [references], with_terms, tokenize=tokenize)
        verdict = worse_than_copying(scores.as_dict())
        warn(scores.note, verdict and f"{model} {verdict}")
        if json:
            show_json({"model": model, **scores.as_dict()})
        else:
            show(f"{direction}: {scores}" if len(translator.directions) > 1 else scores)
            show_baselines(scores)


def _show_each(engine: "Engine", entries: list["Entry"], as_is: bool | None, json: bool) -> None:
    """A line for each pair. It quotes the pair, so that sorting the lines sorts the corpus."""
    for at in range(0, len(entries), _PAIRS_AT_ONCE):
        block = entries[at : at + _PAIRS_AT_ONCE]
        scores = engine.score_pairs([x.source for x in block], [x.target for x in block], as_is)
        for entry, score in zip(block, scores, strict=True):
            numbers = {"log_prob": score.log_prob, "perplexity": score.perplexity}
            if json:
                show_json(numbers | {key: getattr(entry, key) for key in _ENTRY_KEYS})
            else:
                texts = (" ".join(text.split()) for text in (entry.source, entry.target))
                show("\t".join([*(f"{x:.3f}" for x in numbers.values()), *texts]))
