"""Scoring any system's output files against reference files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from nmt.errors import DataError
from nmt.files import Input, PathLike, read_lines
from nmt.formats.base import ReadOptions
from nmt.formats.plain_text import file_language
from nmt.formats.readers import BILINGUAL, corpus_reader
from nmt.metrics.scores import Scores, score_systems, tokenizer_for
from nmt.text.symbols import normalize

# A message's source, its context, and how many like it came before.
_Key = tuple[str, str | None, int]


def score_files(
    systems: Sequence[PathLike],
    references: Sequence[PathLike],
    *,
    target_lang: str | None = None,
    tokenize: str | None = None,
    encoding: str = "utf-8",
    confidence: bool = False,
) -> list[Scores]:
    """Several systems get confidence intervals, and paired tests against the first.

    PO and XLIFF files are lined up by their sources, with the first reference's finished entries.
    """
    first = Input(Path(references[0]), encoding)
    language, wanted = target_lang or file_language(first), None
    if first.suffix in BILINGUAL:
        declared, finished = _messages(first, drafts=False)
        language, wanted = target_lang or declared, list(finished)
    truths, outputs = (
        [_texts(Input(Path(path), encoding), wanted, first, are_references) for path in paths]
        for paths, are_references in ((references, True), (systems, False))
    )
    files = list(zip([*references, *systems], truths + outputs, strict=True))
    shortest, fewest = min(files, key=lambda file: len(file[1]))
    for path, lines in files:
        if any(line.strip() for line in lines[len(fewest) :]):
            raise DataError(
                f"{path} has {len(lines)} lines and {shortest} has {len(fewest)}. Translations "
                "and references must have one line for each source line."
            )
        del lines[len(fewest) :]  # Blank lines at the end of a longer file are no sentences.
    tokenize = tokenize or tokenizer_for(language, truths[0])
    return score_systems(outputs, truths, tokenize, confidence)


def _messages(file: Input, drafts: bool) -> tuple[str | None, dict[_Key, str]]:
    """A file's target language and its translations. With `drafts`, empty ones too."""
    reader = corpus_reader(file)
    assert reader
    stream = reader(file, ReadOptions(drafts=drafts))
    seen: Counter[tuple[str, str | None]] = Counter()
    found = {}
    for entry in stream.entries:
        name = (normalize(entry.source), entry.context)
        seen[name] += 1
        if drafts or entry.approved:
            found[(*name, seen[name])] = entry.target
    if not any(found.values()):
        raise DataError(f"{file} has no {'' if drafts else 'finished '}translation to score.")
    return stream.target_lang, found


def _texts(file: Input, wanted: list[_Key] | None, first: Input, is_reference: bool) -> list[str]:
    if file.suffix not in BILINGUAL:
        return read_lines(file.path, file.encoding) if is_reference else list(file.lines())
    _, found = _messages(file, drafts=True)
    if missing := [key for key in wanted or () if key not in found]:
        raise DataError(
            f"{file} lacks {len(missing):,} of the messages of {first}, such as "
            f"{missing[0][0][:80]!r}. Both must be translations of the same file."
        )
    return [found[key] for key in wanted or found]
