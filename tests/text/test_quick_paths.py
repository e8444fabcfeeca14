"""The quick tests that spare most sentences a full search give what that search would."""

import random

import regex

from nmt.corpus.stored_text import sentence_key
from nmt.text import protected_spans
from nmt.text.conventions import Conventions
from nmt.text.known_words import KnownWords
from nmt.text.protected_spans import SpanFinder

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


def test_an_ascii_sentence_has_the_key_that_it_would_have_beside_other_punctuation():
    for code in range(32, 127):
        assert sentence_key(f"A{chr(code)} b") == sentence_key(f"a{chr(code)}b„")
