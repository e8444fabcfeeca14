import pickle
import random

import sentencepiece

from nmt.text.subwords import Subwords
from nmt.text.symbols import SLOTS, SPACE, normalize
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
