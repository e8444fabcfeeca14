import pickle
import random

import pytest
import sentencepiece

from nmt.text.subwords import Subwords
from nmt.text.symbols import JOINER, SLOTS, SPACE, normalize
from nmt.tokens import FIRST_SLOT

WORDS = ["the", "cat", "Straße", "ᏣᎳᎩ", "猫が好き", "l'été", "42%", "(a)", "x" * 40]


def learned():
    draw = random.Random(1)
    return Subwords.learn([" ".join(draw.choices(WORDS, k=6)) for _ in range(200)], 400)


def test_words_that_are_looked_up_are_cut_as_sentencepiece_cuts_the_line():
    subwords, draw = learned().with_tags(["<to de>"]), random.Random(2)
    reference = sentencepiece.SentencePieceProcessor(model_proto=subwords.model)
    parts = [*WORDS, " ", " ", " ", "  ", SPACE, SLOTS[0], SLOTS[-1], "🙂", "ж", "<to de>", "\t"]
    lines = ["".join(draw.choices(parts, k=draw.randrange(9))) for _ in range(2000)]
    assert subwords.encode_all(lines) == reference.encode(lines)
    assert pickle.loads(pickle.dumps(subwords)).encode_all(lines) == reference.encode(lines)


def test_any_ids_give_sentencepieces_text_without_broken_characters():
    subwords, draw = learned().with_tags(["<to de>"]), random.Random(3)
    reference = sentencepiece.SentencePieceProcessor(model_proto=subwords.model)
    allowed = sorted(set(range(FIRST_SLOT, len(subwords))) - set(subwords.banned_ids))
    for _ in range(2000):
        ids = draw.choices(allowed, k=draw.randrange(12))
        whole = (x for x in reference.decode(ids) if x != "\ufffd" and not "\x80" <= x <= "\x9f")
        assert subwords.decode(ids).replace(" ", "") == normalize("".join(whole)).replace(" ", "")
    assert subwords.decode(subwords.encode("the 🙂 cat")) == "the 🙂 cat"


def with_joiners():
    draw = random.Random(1)
    lines = [" ".join(draw.choices([*WORDS, "été", '"cat"', "re-cat"], k=6)) for _ in range(200)]
    return Subwords.learn(lines, 400, joiners=True)


@pytest.mark.parametrize("mark", ["l'", '"', "(", "re-", "a/"])
def test_a_word_has_the_same_subwords_after_punctuation_as_after_a_space(mark):
    subwords = with_joiners()
    for word in ("été", "cat", SLOTS[0]):
        alone = subwords.encode(word)
        assert subwords.encode(mark + word)[-len(alone) :] == alone
        assert subwords.encode(mark + word) != subwords.encode(f"{mark} {word}")


def test_joiners_give_back_the_text_and_count_as_no_character():
    subwords, draw = with_joiners(), random.Random(4)
    parts = [*WORDS, *" ' \"-(.,", SLOTS[0], "🙂", "ж", "«"]
    for _ in range(2000):
        text = normalize("".join(draw.choices(parts, k=draw.randrange(9))))
        ids = subwords.encode(text)
        assert subwords.decode(ids) == text
        assert sum(subwords.widths[i] for i in ids) == len(text.replace(" ", ""))
    assert sum(subwords.lengths[i] for i in subwords.encode("l'été (a)")) == len(" l'été (a)")
    assert JOINER not in {*subwords.alphabet, *"".join(map(subwords.label, range(len(subwords))))}


def test_a_common_elision_is_one_subword_of_the_size_that_was_asked_for():
    draw = random.Random(5)
    lines = [f"l'{''.join(draw.choices('abcdefgh', k=5))} la" for _ in range(2000)]
    subwords = Subwords.learn(lines, 600, strict=True, joiners=True)
    assert len(subwords) == 600
    assert subwords.label(subwords.encode("l'abc")[0]) == "l'"


def test_a_joiner_with_no_word_after_it_is_dropped():
    subwords = with_joiners()
    *elision, _ = subwords.encode("l'été")
    assert subwords.decode(elision) == "l'"
    assert subwords.decode([*elision, subwords.pieces.index("a")]) == "l'a"
