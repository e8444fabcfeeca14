"""Scoring any system's output files against reference files."""

from collections.abc import Sequence
from pathlib import Path

from nmt.errors import DataError
from nmt.files import Input, PathLike, read_lines
from nmt.formats.plain import file_language
from nmt.metrics.scores import Scores, score_systems, tokenizer_for


def score_files(
    systems: Sequence[PathLike],
    references: Sequence[PathLike],
    *,
    target_lang: str | None = None,
    tokenize: str | None = None,
    encoding: str = "utf-8",
    confidence: bool = False,
) -> list[Scores]:
    """Several systems get confidence intervals, and paired tests against the first."""
    truths = [read_lines(path, encoding) for path in references]
    outputs = [list(Input(Path(path), encoding).lines()) for path in systems]
    files = list(zip([*references, *systems], truths + outputs, strict=True))
    shortest, fewest = min(files, key=lambda file: len(file[1]))
    for path, lines in files:
        if any(line.strip() for line in lines[len(fewest) :]):
            raise DataError(
                f"{path} has {len(lines)} lines and {shortest} has {len(fewest)}. Translations "
                "and references must have one line for each source line."
            )
        del lines[len(fewest) :]  # Blank lines at the end of a longer file are no sentences.
    language = target_lang or file_language(Input(Path(references[0])))
    tokenize = tokenize or tokenizer_for(language, truths[0])
    return score_systems(outputs, truths, tokenize, confidence)
