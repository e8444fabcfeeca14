"""Gathers what runs measured, and has it drawn as one page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nmt.errors import ConfigError, ModelError
from nmt.files import PathLike
from nmt.inference.language_model import LanguageModel
from nmt.inference.translator import Translator
from nmt.metrics.scores import Scores, bleu, score_systems, sentence_chrf, tokenizer_for
from nmt.output import refuse_overwrite, write_file
from nmt.report.views import AttentionMap, Example, LanguageView, RunView, TranslationView
from nmt.store.folder import CARD, LOG, REQUEST, RESULTS, Folder
from nmt.store.run import own_results
from nmt.text.symbols import SPACE

REPORT = "report.html"
OUTPUTS = "{}.jsonl"
_GROUP = "runs.json"
_EXAMPLES, _MAPS, _LONGEST_MAP = 4, 2, 24
_BANDS = (0.25, 0.5, 0.75, 0.93)


def begin_group(path: PathLike, names: list[str]) -> None:
    """Mark a folder as one that holds these runs, in this order."""
    folder = Folder(path)
    if folder.has(_GROUP) and folder.read_json(_GROUP) == names:
        return
    if folder.path.is_file() or any(folder.path.glob("[!.]*")):
        raise ModelError(f"{path} exists and holds something else. Choose another --out.")
    folder.write_json(_GROUP, names)


def _folders(paths: Sequence[PathLike]) -> list[Folder]:
    """A group stands for those of its runs that have begun."""
    folders = []
    for folder in map(Folder, paths):
        with folder.reading(_GROUP):
            names = folder.read_json(_GROUP) if folder.has(_GROUP) else []
            members = _folders([folder.path / name for name in names])
        folders += [member for member in members if member.has(CARD)] or [folder]
    return folders


def write_report(paths: Sequence[PathLike], output: PathLike) -> None:
    paths = [paths] if isinstance(paths, str | Path) else paths
    if not paths:
        raise ConfigError("There is nothing to report on. Give the folder of at least one run.")
    for folder in _folders(paths):
        refuse_overwrite(output, (file for file in folder.files() if file.name != REPORT))
    _write(read_runs(paths), output)


def report_run(folder: Folder, results: Mapping[str, Any]) -> None:
    """The report of a run that is about to finish."""
    _write(_gather([folder], [results]), folder.path / REPORT)


def read_runs(paths: Sequence[PathLike]) -> list[RunView]:
    folders = _folders(paths)
    return _gather(folders, [x.results() for x in folders])


def _write(views: list[RunView], output: PathLike) -> None:
    from nmt.report.page import render

    write_file(output, render(views))


def _split(results: Mapping[str, Any]) -> str | None:
    return next((key for key in ("test", "valid") if key in results), None)


def _gather(folders: list[Folder], results: Sequence[Mapping[str, Any]]) -> list[RunView]:
    names = [folder.path.resolve().name for folder in folders]
    views: list[RunView] = []
    by_test_set = defaultdict(list)
    for folder, name, facts in zip(folders, names, results, strict=True):
        request = folder.read_json(REQUEST) if folder.has(REQUEST) else {}
        name = name if names.count(name) == 1 else str(folder.path)
        log = folder.read_records(LOG)
        if folder.card()["kind"] == "language":
            view = LanguageView(name, request, facts, _split(facts), log)
            views.append(_language_view(LanguageModel.load(folder.path), view))
            continue
        if not _split(facts) and "directions" not in facts:
            views.append(TranslationView(name, request, facts, None, log))
            continue
        for direction, translator in Translator.load(folder.path, device="cpu").each.items():
            stored = translator.stored
            with folder.reading(RESULTS):
                own, own_log = (
                    own_results(facts, direction),
                    [own_results(x, direction) for x in log],
                )
                shown = TranslationView(stored.title(name), request, own, _split(own), own_log)
                shown.baselines = Scores(**shown.measured).beside_baselines()
            views.append(shown)
            with folder.reading(file := stored.file(OUTPUTS.format(shown.split))):
                records = folder.read_records(file)
                rows = [(r["source"], r["reference"], r["translation"]) for r in records]
            if rows:
                _add_examples(shown, translator, rows)
                sources, references, outputs = zip(*rows, strict=True)
                usual = tokenizer_for(direction.target, references)
                tokenize = "none" if stored.statistics.tokenized else usual
                by_test_set[sources, references, tokenize].append((shown, outputs))
    for (sources, references, tokenize), members in by_test_set.items():
        systems = [outputs for _, outputs in members]
        scores = score_systems(systems, [references], tokenize, margins=True)
        for (shown, outputs), score in zip(members, scores, strict=True):
            shown.scores, shown.baseline = score, members[0][0].name
            shown.by_length = bleu_by_length(sources, references, outputs, tokenize)
    return views


def bleu_by_length(
    sources: Sequence[str], references: Sequence[str], outputs: Sequence[str], tokenize: str
) -> dict[str, float]:
    """BLEU for each band of source length. The longest band is narrow, since it tells most."""
    spaced = tokenizer_for(None, sources) == "13a"
    lengths = np.array([len(source.split() if spaced else source) for source in sources])
    bands = np.searchsorted(np.unique(np.quantile(lengths, _BANDS)), lengths)
    scores = {}
    for band in np.unique(bands):
        rows = np.flatnonzero(bands == band).tolist()
        label = "–".join(map(str, np.unique([lengths[rows].min(), lengths[rows].max()])))
        scores[label] = bleu([outputs[i] for i in rows], [references[i] for i in rows], tokenize)
    return scores


def _add_examples(
    view: TranslationView, translator: Translator, rows: list[tuple[str, str, str]]
) -> None:
    rows = rows[:2000]
    scores = sentence_chrf([row[2] for row in rows], [row[1] for row in rows])
    examples = [Example(*row, score) for row, score in zip(rows, scores, strict=True)]
    examples.sort(key=lambda example: (-example.chrf, -len(example.source)))
    view.best, view.worst = examples[:_EXAMPLES], examples[_EXAMPLES:][::-1][:_EXAMPLES]
    subwords = translator.stored.subwords
    for example in examples if translator.stored.config.attention else ():
        ids = subwords.encode_all([example.source, example.translation])
        if all(0 < len(side) <= _LONGEST_MAP for side in ids):
            ids[0][:0] = translator.stored.tags
            source, target = ([subwords.pieces[i].lstrip(SPACE) for i in side] for side in ids)
            weights = translator.network.attention(*ids).tolist()
            view.maps.append(AttentionMap([*source, "</s>"], [*target, "</s>"], weights))
            if len(view.maps) == _MAPS:
                break


def _language_view(model: LanguageModel, view: LanguageView) -> LanguageView:
    view.model = model.describe()
    view.terms = (model.units, hash(frozenset(model.stored.vocabulary.pieces)))
    if model.kind != "ngram":
        view.neighbours = {word: model.neighbours(word) for word in model.stored.example_words()}
    return view
