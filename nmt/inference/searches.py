"""A stored model's rules, its compiled search, and the pipeline around a search."""

from nmt.fast import decoder
from nmt.search.pipeline import Pipeline
from nmt.search.rules import Rules, Search
from nmt.store.translation import TranslationModel
from nmt.text.segments import Segmenter


def rules(model: TranslationModel) -> Rules:
    return Rules(model.subwords.banned_ids, model.statistics.length_ratio)


def compiled_search(model: TranslationModel, threads: int | None) -> Search | None:
    """None where the kernels cannot be built."""
    kernels = decoder.library()
    parts = (model.config, model.weights, model.lexicon, model.counts, rules(model))
    return decoder.CompiledSearch(kernels, *parts, threads) if kernels else None


def pipeline(model: TranslationModel, search: Search) -> Pipeline:
    segmenter = Segmenter(model.subwords, model.known, model.source_lang, model.statistics.longest)
    return Pipeline(segmenter, search)
