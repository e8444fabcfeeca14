"""Gathers what runs measured into views, for report/ to draw as one page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nmt.datatypes import Sentences
from nmt.errors import ConfigError, ModelError
from nmt.files import PathLike
from nmt.inference.engine import Engine
from nmt.inference.language_model import LanguageModel
from nmt.inference.translator import Translator
from nmt.metrics.scores import Scores, bleu, score_systems, sentence_chrf, tokenizer_for
from nmt.output import refuse_overwrite, write_file
from nmt.report.views import AttentionMap, Example, LanguageView, RunView, TranslationView
from nmt.store.corpus_folder import CorpusFolder
from nmt.store.folder import Folder
from nmt.store.raw_folder import CARD, LOG, OUTPUTS, REPORT, REQUEST, RESULTS, UPDATES
from nmt.store.results import for_direction, scored_split

_GROUP = "runs.json"
# How many best and worst translations and attention maps are shown, and a map's most subwords.
_EXAMPLES, _MAPS, _LONGEST_MAP = 4, 2, 24
# The quantiles of source length that divide the bands. The last band is narrow, as it tells most.
_BANDS = (0.25, 0.5, 0.75, 0.93)


class OutputRow(NamedTuple):
    """A line of valid.jsonl or test.jsonl."""

    source: str
    reference: str
    translation: str


# For each direction of a run, its outputs for the set that is reported.
_Outputs = Sequence[list[OutputRow]]
# The sources, their references and BLEU's tokenizer.
_TestSet = tuple[tuple[str, ...], tuple[str, ...], str]


def begin_group(path: PathLike, names: list[str]) -> None:
    """Mark a folder as one that holds these runs, in this order."""
    folder = Folder(path)
    if folder.has(_GROUP) and folder.read_json(_GROUP) == names:
        return
    if folder.path.is_file() or any(folder.path.glob("[!.]*")):
        raise ModelError(f"{path} exists and holds something else. Choose another --out.")
    folder.write_json(_GROUP, names)


def _folders(paths: Sequence[PathLike]) -> list[Folder]:
    """The runs' folders. A group of runs stands for those of its runs that have begun."""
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
        files = folder.files() + (CorpusFolder.of(folder).own_files() if folder.has(CARD) else [])
        refuse_overwrite(output, (file for file in files if file.name != REPORT))
    views, is_in_a_model = read_runs(paths), Folder(Path(output).resolve().parent).has(CARD)
    _write(_without_quotations(views) if is_in_a_model else views, output)


def report_run(folder: Folder, results: Mapping[str, Any], outputs: _Outputs | None = None) -> None:
    """The report of a run that is about to finish. Only the one in the sibling has examples."""
    views = _gather([folder], [results], outputs)
    _write(_without_quotations(views), folder.path / REPORT)
    if (sibling := CorpusFolder.of(folder)).is_own:
        _write(views, sibling.path / REPORT)


def _without_quotations(views: list[RunView]) -> list[RunView]:
    return [
        replace(x, best=[], worst=[], maps=[]) if isinstance(x, TranslationView) else x
        for x in views
    ]


def read_runs(paths: Sequence[PathLike]) -> list[RunView]:
    folders = _folders(paths)
    return _gather(folders, [x.results() for x in folders])


def _write(views: list[RunView], output: PathLike) -> None:
    from nmt.report.page import render

    write_file(output, render(views))


def _gather(
    folders: list[Folder], all_results: Sequence[Mapping[str, Any]], given: _Outputs | None = None
) -> list[RunView]:
    """Outputs that are not `given` are read from each run's sibling folder."""
    names = [folder.path.resolve().name for folder in folders]
    views: list[RunView] = []
    by_test_set: dict[_TestSet, list[tuple[TranslationView, Sequence[str]]]] = defaultdict(list)
    for folder, name, results in zip(folders, names, all_results, strict=True):
        run = RunView(
            name=name if names.count(name) == 1 else str(folder.path),
            request=folder.read_json(REQUEST) if folder.has(REQUEST) else {},
            results=results,
            split=None,
            log=folder.read_records(LOG),
            updates=folder.read_records(UPDATES) if results else [],
        )
        if folder.card()["kind"] == "language":
            views.append(_language_view(LanguageModel.load(folder.path), run))
        elif not results:
            views.append(TranslationView(**vars(run)))
        else:
            for index, engine in enumerate(Translator.load(folder.path, device="cpu").engines):
                views.append(view := _direction_view(folder, run, index, engine))
                if rows := given[index] if given else _stored_outputs(folder, view, engine):
                    _add_examples(view, engine, rows)
                    sources, references, outputs = zip(*rows, strict=True)
                    tokenized = engine.profile.statistics.tokenized
                    tokenize = tokenizer_for(engine.direction.target, references, tokenized)
                    by_test_set[sources, references, tokenize].append((view, outputs))
    # Runs on the same sentences are tested against the first of them.
    for (sources, references, tokenize), members in by_test_set.items():
        systems = [outputs for _, outputs in members]
        all_scores = score_systems(systems, [references], tokenize, margins=True)
        for (view, lines), scores in zip(members, all_scores, strict=True):
            view.scores, view.baseline = scores, members[0][0].name
            view.by_length = bleu_by_length(sources, references, lines, tokenize)
    return views


def _direction_view(folder: Folder, run: RunView, index: int, engine: Engine) -> TranslationView:
    """The view of one direction of a finished run, as far as it needs no outputs."""
    with folder.reading(RESULTS):
        results = for_direction(run.results, index)
        split = scored_split(results) or "valid"
        log = [for_direction(record, index) for record in run.log]
        # All directions share their updates, so those are drawn once.
        updates = [] if index else run.updates
        name = engine.runtime.model.title(run.name, engine.direction)
        view = TranslationView(name, run.request, results, split, log, updates)
        view.scores = Scores(**view.measured)
        view.baselines = view.scores.beside_baselines()
        sentences = run.request.get("asked", {}).get(
            "test data" if split == "test" else "validation data"
        )
        view.test_set = f"{sentences or run.name} {index}"
    return view


def _stored_outputs(folder: Folder, view: TranslationView, engine: Engine) -> list[OutputRow]:
    name = engine.runtime.model.file_name(OUTPUTS[str(view.split)], engine.direction)
    if (holder := CorpusFolder.of(folder).holding(name)) is None:
        return []
    with holder.reading(name):
        return [
            OutputRow(*(x[key] for key in OutputRow._fields)) for x in holder.read_records(name)
        ]


def bleu_by_length(
    sources: Sequence[str], references: Sequence[str], outputs: Sequence[str], tokenize: str
) -> dict[str, float]:
    """BLEU for each band of source length, under a label such as "4–8"."""
    spaced = tokenizer_for(None, sources) == "13a"
    lengths = np.array([len(source.split() if spaced else source) for source in sources])
    bands = np.searchsorted(np.unique(np.quantile(lengths, _BANDS)), lengths)
    scores = {}
    for band in np.unique(bands):
        rows = np.flatnonzero(bands == band).tolist()
        label = "–".join(map(str, np.unique([lengths[rows].min(), lengths[rows].max()])))
        scores[label] = bleu([outputs[i] for i in rows], [references[i] for i in rows], tokenize)
    return scores


def _add_examples(view: TranslationView, engine: Engine, rows: list[OutputRow]) -> None:
    """Add the best and worst translations, and attention maps for two good short ones."""
    rows = rows[:2000]
    scores = sentence_chrf([row[2] for row in rows], [row[1] for row in rows])
    examples = [Example(*row, score) for row, score in zip(rows, scores, strict=True)]
    examples.sort(key=lambda example: (-example.chrf, -len(example.source)))
    view.best, view.worst = examples[:_EXAMPLES], examples[_EXAMPLES:][::-1][:_EXAMPLES]
    subwords = engine.subwords
    for example in examples if engine.runtime.model.config.attention else ():
        ids = subwords.encode_all([example.source, example.translation])
        if all(0 < len(side) <= _LONGEST_MAP for side in ids):
            ids[0][:0] = engine.profile.tags
            source, target = (list(map(subwords.label, side)) for side in ids)
            pair = (Sentences.of([side]) for side in ids)
            weights = engine.runtime.network.attention(*pair)[0].tolist()
            view.maps.append(AttentionMap([*source, "</s>"], [*target, "</s>"], weights))
            if len(view.maps) == _MAPS:
                break


def _language_view(model: LanguageModel, run: RunView) -> LanguageView:
    view = LanguageView(**vars(replace(run, split=scored_split(run.results))))
    view.model = model.describe()
    view.vocabulary_key = (model.units, hash(frozenset(model.stored.vocabulary.pieces)))
    if model.kind != "ngram":
        view.neighbours = {word: model.neighbours(word) for word in model.stored.example_words()}
    return view
