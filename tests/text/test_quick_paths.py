"""The quick tests that spare most sentences a full search give what that search would."""

import random

import regex
from helpers import PAIRS, echoing, run_pipeline

from nmt.corpus.stored_text import sentence_key
from nmt.text import protected_spans, segmenter
from nmt.text.blocks import SegmentOptions
from nmt.text.conventions import Conventions
from nmt.text.known_words import KnownWords
from nmt.text.protected_spans import SpanFinder
from nmt.text.segments import segments_in
from nmt.text.symbols import normalize

LISTED = """Hund hund Tanaka iPhone km com www a-b it's ’ ( ) " , . : ; ? - – / 5 1,5 % %s {x}
    <b> &amp; ж ℹ 1\ufe0f\u20e3 € _ @ \\n"""
PARTS = [*LISTED.split(), *" " * 5]


def test_plain_words_hold_no_span(monkeypatch):
    draw = random.Random(0)
    texts = ["".join(draw.choices(PARTS, k=draw.randint(1, 5))) for _ in range(5000)]
    alphabet = set("".join(PARTS)) - {"ж"}
    finder = SpanFinder(Conventions(), KnownWords(["Hund", "it", "a", "b"]), alphabet)
    quickly = list(map(finder.find, texts))
    assert sum(map(finder.is_plain, texts)) > 200
    monkeypatch.setattr(finder, "is_plain", lambda _: False)
    monkeypatch.setattr(protected_spans, "_MAY_HOLD_SYNTAX", regex.compile(""))
    assert quickly == list(map(finder.find, texts))


def test_a_line_of_words_is_segmented_as_any_other(monkeypatch):
    draw, pipeline = random.Random(0), echoing(PAIRS[:300])
    parts = [*PARTS, *["Hund", "der", " ", "I", "の", "."] * 15]
    texts = ["".join(draw.choices(parts, k=draw.randint(1, 6))) for _ in range(3000)]
    texts = [text for text in texts if segmenter._ONE_SENTENCE.fullmatch(text)]  # noqa: SLF001
    assert len(texts) > 200

    def outcome():
        found = (pipeline.segmenter.segment(text, SegmentOptions()).pieces for text in texts)
        return [[x.ids for x in segments_in(x)] for x in found], run_pipeline(pipeline, texts)

    quickly = outcome()
    monkeypatch.setattr(segmenter, "_ONE_SENTENCE", regex.compile("(?!)"))
    assert quickly == outcome()


def test_plain_words_are_passed_over_without_missing_a_span():
    draw, quick = random.Random(0), protected_spans._COPIED_KINDS  # noqa: SLF001
    plain = regex.compile(quick.pattern.replace("(*SKIP)", ""), quick.flags)
    for _ in range(5000):
        text = "".join(draw.choices(PARTS, k=draw.randint(1, 9)))
        assert [x.span() for x in quick.finditer(text)] == [x.span() for x in plain.finditer(text)]


def test_any_white_space_becomes_one_space():
    for space in filter(str.isspace, map(chr, range(0x3001))):
        assert normalize(f" a{space}b {space}c{space}") == "a b c"
        assert normalize(f"a{space}b") == "a b"


def test_an_ascii_sentence_has_the_key_that_it_would_have_beside_other_punctuation():
    for code in range(32, 127):
        assert sentence_key(f"A{chr(code)} b") == sentence_key(f"a{chr(code)}b„")
