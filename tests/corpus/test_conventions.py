"""Conventions are learned from made-up corpora in many scripts. The words are model-written."""

import functools
import itertools
import json
import random
import re

import pytest
from helpers import echoing, run_pipeline
from hypothesis import assume, given
from hypothesis import strategies as st

import nmt
from nmt.corpus.convention_learning import learn_from
from nmt.corpus.examples import ExampleMaker
from nmt.corpus.pair_encoding import slot_text
from nmt.inference import runtime
from nmt.text.blocks import SegmentOptions
from nmt.text.conventions import Conventions
from nmt.text.layout import visible
from nmt.text.segments import segments_in
from nmt.text.symbols import normalize
from nmt.tokens import FIRST_BYTE, FIRST_SLOT

# Syllables, the space between words, the full stop, and whether sentences begin with a capital.
SCRIPTS = {
    "latin": ("ka mo lu ré ßi", " ", ".", True),
    "turkic": ("kı İn şi ğü ıl", " ", ".", True),
    "greek": ("κα λή μέ ρα σο", " ", ".", True),
    "cyrillic": ("ка мё лу ры щи", " ", ".", True),
    "cherokee": ("Ꭰ Ꮳ Ꮃ Ꭹ ᏍᏗ", " ", ".", False),
    "georgian": ("კა მო ლუ რე ში", " ", ".", False),
    "arabic": ("كا مو لُ ري شِ", " ", "۔", False),
    "persian": ("می\u200cخ وا هم ری پ", " ", ".", False),
    "hebrew": ("קָ מו לו רי שׁ", " ", ".", False),
    "devanagari": ("का मो लु क्\u200dष शि", " ", "।", False),
    "ethiopic": ("ካ ሞ ሉ ሬ ሺ", " ", "።", False),
    "hangul": ("가 모 루 레 시", " ", ".", False),
    "chinese": ("我 猫 看 书 们", "", "。", False),
    "thai": ("แม ว ครู เด็ ก", "", "", False),
    "khmer": ("កា ម៉ូ លុ រេ ស៊ី", "\u200b", "។", False),
    "apostrophes": ("k'a ’o lu' ʼe ta`", " ", ".", True),
    "colons": ("ka: mo lu: re ?i", " ", ".", True),
    "tones": ("ka1 mo3 lu24 re4 shi2", " ", ".", True),
    "glottal 7": ("ka7 mo 7u re shi", " ", ".", True),
    "plus": ("k+ +a lu r+ shi", " ", ".", True),
    "signs": ("k@ #o $u r_e shi", " ", ".", True),
    "capitals inside": ("kA mo lU re shI", " ", ".", False),
}
ENGLISH = ("ba de fi go hu", " ", ".", True)
SHIFTED = str.maketrans("abcdefgh", "klmnopqr")
SPANS = ["%(n)s", "{0}", "1984", "<br/>", "https://example.org/a?b=1", "3,50 €", "🙂"]
MARKS = ("<br/>", "🙂")


def sentence(script, words):
    syllables, space, stop, capital = script
    spelled = [
        "".join(syllables.split()[int(i)] for i in w) if w.isdecimal() and w != "1984" else f" {w} "
        for w in words
    ]
    text = normalize(space.join(spelled))
    return (text[0].upper() + text[1:] if capital and words[0] not in SPANS else text) + stop


def random_words(rng):
    word = lambda: "".join(rng.choices("01234", k=rng.choice([2, 3, 3, 4])))  # noqa: E731
    return list(dict.fromkeys(word() for _ in range(rng.randrange(4, 9))))


@functools.cache
def learned(name):
    rng = random.Random(name)
    drawn = [random_words(rng) for _ in range(400)]
    pairs = [(sentence(SCRIPTS[name], words), sentence(ENGLISH, words)) for words in drawn]
    return echoing(pairs)


@pytest.mark.parametrize("name", SCRIPTS)
@given(
    st.integers(), st.lists(st.sampled_from(SPANS), max_size=3), st.sampled_from(["", "2. ", "\t"])
)
def test_every_word_reaches_the_model_and_nothing_else_does(name, seed, spans, marker):
    """Training and translating read the same, and what the model echoes comes back as it was."""
    pipeline, rng = learned(name), random.Random(seed)
    words = random_words(rng)
    assume(len(words) > 3)  # A label may be read without its capital.
    for span in spans:
        words.insert(rng.randrange(1, len(words)), span)
    source, target = sentence(SCRIPTS[name], words), sentence(ENGLISH, words)
    segmenter = pipeline.segmenter
    (segment,) = segments_in(segmenter.segment(marker + source, SegmentOptions()).pieces)
    protected = list(map(slot_text, segment.slots.values()))
    assert protected == [word for word in words if word in SPANS and word not in MARKS]
    ((given, wanted),) = ExampleMaker(segmenter, 1, 0, 0).examples(visible(source), target)
    assert given == segment.ids
    assert [x for x in given if FIRST_SLOT <= x < FIRST_BYTE] == [
        x for x in wanted if x < FIRST_BYTE
    ]
    assert run_pipeline(pipeline, [marker + source]) == [marker + normalize(visible(source))]


@pytest.mark.parametrize("name", ["latin", "turkic", "greek", "cyrillic"])
def test_capitals_read_as_their_sentence_does(name):
    segmenter, rng = learned(name).segmenter, random.Random(name)
    text = sentence(SCRIPTS[name], [x for x in random_words(rng) if len(x) < 4])
    shouted = segmenter.conventions.source_casing.upper(text)
    first, second = (
        segments_in(segmenter.segment(x, SegmentOptions()).pieces)[0] for x in (text, shouted)
    )
    assert (first.case == "upper", second.case) == (False, "upper")
    assert segmenter.subwords.decode(second.ids).lower() == text.lower()


def test_conventions_are_saved_whole():
    for name in SCRIPTS:
        conventions = learned(name).segmenter.conventions
        assert Conventions.of(json.loads(json.dumps(conventions.as_dict()))) == conventions
    assert learned("georgian").segmenter.conventions.source_casing.upper("კა a") == "კა A"


WORDS = {
    "en": "The cat|The child|The farmer; sees|wants|buys; the books|the apples|the cups; "
    "now|again|here",
    "tr": "Kedi|Çocuk|İşçi; görüyor|istiyor|alıyor; kitapları|elmaları|fincanları; "
    "şimdi|yine|burada",
    "fr": "Le chat|L’enfant|Le fermier; voit|veut|achète; les livres|les pommes|les tasses; "
    "là|encore|ici",
    "th": "แมว|เด็ก|ชาวนา; เห็น|ต้องการ|ซื้อ; หนังสือ|แอปเปิล|ถ้วย; ตอนนี้|อีกครั้ง|ที่นี่",
    "zh": "猫|孩子|农民; 看|要|买; 书|苹果|杯子; 现在|再|这里",
    "chr": "ᏪᏌ|ᎠᏲᎵ|ᏗᎦᎶᎩᏍᎩ; ᎠᎪᏩᏘᎭ|ᎤᏚᎵᎭ|ᎤᏩᎯᎭ; ᏗᎪᏪᎵ|ᏒᎦᏔ|ᏧᎵᏍᏈᏗ; ᏃᏊ|ᏔᎵᏁ|ᎠᎭᏂ",
    "xty": "mi3xtu2|lu2li3|chi1tu4; xi1ni3|ku3ni2|sa4ta1; tu3tu4|ma3na1|ya4xi2; "
    "nu4ni1|tu2ku3|yo1o4",
    "id": "Kucing|Anak|Petani; melihat|mau|membeli; buku buku|apel apel|cangkir cangkir; "
    "kini|lagi|sini",
}
FORMS = {
    "tr": "{0} {3} {2} {1}.",
    "fr": "{0} {1} «\u00a0{2}\u00a0» {3}\u202f?",
    "th": "{0}{1}{2}{3}",
    "zh": "{0}{3}{1}{2}。",
    "xty": "{1} {0} {2} {3}.",
}


def lines(language, form=None):
    choices = itertools.product(*(part.split("|") for part in WORDS[language].split("; ")))
    return [(form or FORMS.get(language, "{0} {1} {2} {3}.")).format(*choice) for choice in choices]


def train(folder, pairs, source, target, **more):
    """It learns all pairs by heart: validating on most of a corpus holds none of it out."""
    notes, settings = [], {"model": {"size": 32, "layers": 1}, "training": {"batch_tokens": 100}}
    given = {"source_lang": source, "target_lang": target, "valid": pairs, "epochs": 25}
    given["memory"] = False
    model = nmt.train(pairs, folder, listener=notes.append, **given | settings | more)
    return model, " ".join(getattr(note, "text", "") for note in notes)


TWO = "The cat sees the books now. The child buys the cups here."


@pytest.mark.parametrize(
    ("source", "target", "text", "expected", "said"),
    [
        (
            "xty",
            "en",
            "sa4ta1 chi1tu4 ma3na1 tu2ku3.",
            "The farmer buys the apples again.",
            "them: words with digits",
        ),
        ("chr", "en", "ᏪᏌ ᎤᏚᎵᎭ ᏗᎪᏪᎵ ᏃᏊ.", "The cat wants the books now.", "Cherokee has one"),
        ("en", "tr", "THE CAT WANTS THE BOOKS NOW.", "KEDİ ŞİMDİ KİTAPLARI İSTİYOR.", "İ and ı"),
        ("tr", "en", "KEDİ ŞİMDİ KİTAPLARI İSTİYOR.", "THE CAT WANTS THE BOOKS NOW.", "İ and ı"),
        (
            "en",
            "fr",
            'The cat wants "the books" now?',
            "Le chat veut «\u00a0les livres\u00a0» là\u202f?",
            "no-break",
        ),
        ("en", "th", TWO, "แมวเห็นหนังสือตอนนี้ เด็กซื้อถ้วยที่นี่", "Copied"),
        ("en", "zh", TWO, "猫现在看书。孩子这里买杯子。", "Copied"),
        (
            "en",
            "id",
            "The cat sees the books now.",
            "Kucing melihat buku buku kini.",
            "reduplicates",
        ),
    ],
)
def test_a_model_follows_its_corpus(tmp_path, source, target, text, expected, said):
    sources = lines(source, '{0} {1} "{2}" {3}?' if target == "fr" else None)
    model, notes = train(tmp_path, list(zip(sources, lines(target), strict=True)), source, target)
    assert model.translate(text) == expected
    assert said in notes
    rules = runtime.search_rules(model.engine().subwords, model.engine().profile)
    assert (rules.short_period > 2) == (target == "id")


def test_a_guess_that_harms_validation_is_turned_off(tmp_path):
    """Training has no words with digits to learn from, and validation shows them uncopied."""
    pairs = list(zip(lines("en"), lines("tr"), strict=True))
    valid = [(re.sub("now|again|here", lambda m: m[0] + "2", a), b) for a, b in pairs[::4]]
    model, notes = train(tmp_path, pairs, "en", "tr", valid=valid)
    assert "Copying words with digits or _ is turned off" in notes
    assert nmt.Translator.load(tmp_path).engine().profile.conventions.off == {"code"}
    assert "now2" not in model.translate("The cat sees the books now2.")


def test_fine_tuning_on_a_few_pairs_keeps_the_conventions(tmp_path):
    pairs = list(zip(lines("xty"), lines("fr"), strict=True))
    first, _ = train(tmp_path / "a", pairs, "xty", "fr", epochs=1)
    plain = [(f"nani {i}.", f"nom {i}.") for i in range(12)]
    tuned = nmt.train(plain, tmp_path / "b", init=tmp_path / "a", epochs=1)
    assert "code" in tuned.engine().profile.conventions.off
    assert tuned.engine().profile.conventions.spacing == first.engine().profile.conventions.spacing


def test_one_word_that_is_often_doubled_is_no_reduplication():
    words = ["".join(letters) for letters in itertools.product("abc", repeat=4)]
    plain = [("We go.", "Nous allons.")] * 900
    for doubled, expected in ((["nous"] * len(words), False), (words, True)):
        pairs = plain + [("We wash.", f"Là {word} {word} lavons.") for word in doubled]
        assert learn_from(pairs, "")[1].reduplicates == expected


def test_a_corpus_of_labels_is_truecased():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("abcdefgh", k=5)) for _ in range(700)})
    drawn = [rng.sample(words, 3) for _ in range(3000)]
    pairs = [
        (" ".join(label).capitalize(), " ".join(x.translate(SHIFTED) for x in label).capitalize())
        for label in drawn
    ]
    pipeline = echoing(pairs)
    segmenter = pipeline.segmenter
    subwords, conventions = segmenter.subwords, segmenter.conventions
    source, target = pairs[0]
    ((given, wanted),) = ExampleMaker(segmenter, 1, 0, 0).examples(source, target)
    assert (subwords.decode(given), subwords.decode(wanted)) == (source.lower(), target.lower())
    assert run_pipeline(pipeline, [source.title(), source.lower()]) == [source, source.lower()]
    assert Conventions.of(json.loads(json.dumps(conventions.as_dict()))) == conventions
    assert not learn_from(pairs, subwords.alphabet, as_is=True)[1].truecased
    assert not learned("latin").segmenter.conventions.truecased
