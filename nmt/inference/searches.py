"""A stored model's rules, its compiled search, and the pipeline around a search."""

from collections.abc import Sequence
from dataclasses import replace

from nmt.fast import decoder, native
from nmt.search.checks import Checker
from nmt.search.pipeline import Pipeline
from nmt.search.ranking import Reranked
from nmt.search.rules import Rules, Search
from nmt.store.language import StoredLanguageModel
from nmt.store.translation import TranslationModel
from nmt.text.cutting import Segmenter

_LONGEST_WORD = 8


def rules(model: TranslationModel) -> Rules:
    """In a language that reduplicates, two copies of a word are no loop, however long it is."""
    usual = Rules(model.subwords.banned_ids, model.statistics.length_ratio)
    return replace(usual, short_period=_LONGEST_WORD) if model.conventions.reduplicates else usual


def compiled_search(
    model: TranslationModel,
    threads: int | None,
    ensemble: Sequence[TranslationModel] = (),
    lm: StoredLanguageModel | None = None,
    lm_weight: float = 0.0,
) -> Search | None:
    """None where there are no kernels."""
    if (kernels := native.load("search")) is None:
        return None
    members = decoder.Members([(x.config, x.weights) for x in (model, *ensemble)], lm, lm_weight)
    lexicon, counts = model.lexicon, model.counts
    return decoder.CompiledSearch(kernels, members, lexicon, counts, rules(model), threads)


def why_slow() -> str:
    return f"This is slower without the kernels: {native.failure('search')}."


def tagged(search: Search, tags: tuple[int, ...]) -> Search:
    if not tags:
        return search
    return lambda sources, beam, nbest: search([[*tags, *x] for x in sources], beam, nbest)


def pipeline(model: TranslationModel, search: Search) -> Pipeline:
    subwords, conventions, statistics = model.subwords, model.conventions, model.statistics
    longest = model.part_length or statistics.longest
    segmenter = Segmenter(subwords, model.known, conventions, model.source_lang, longest)
    checker = Checker(subwords, conventions, model.lexicon, statistics.length_ratio)
    search = tagged(search, model.tags)
    if model.ranking:
        search = Reranked(search, model.ranking, subwords, model.lexicon)
    return Pipeline(segmenter, search, checker, model.calibration)
