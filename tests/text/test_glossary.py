import pytest
from helpers import ENGLISH, GERMAN, hypothesis_of, with_search

from nmt.text.glossary import missing_terms
from nmt.tokens import FIRST_SLOT


@pytest.mark.parametrize(
    ("terms", "text", "has"),
    [
        (["Seite"], "Seitentitel", True),
        (["Seite"], "Die Startseite", True),
        (["Seite"], "SEITENTITEL", True),
        (["page"], "Pages", True),
        (["页面"], "删除页面吧", True),
        (["Seite", "Seite"], "Seite zu Seite", True),
        (["Seite", "Seite"], "Eine Seite", False),
        (["Ort"], "Die Antwort", False),
        (["cat"], "A category", False),
        (["rate"], "Separate", False),
        (["Apple"], "An apple", False),
        (["iPhone"], "An iphone", False),
    ],
)
def test_whether_a_translation_has_a_term(terms, text, has):
    assert (not missing_terms(terms, text)) == has


def test_only_the_terms_that_the_model_misses_are_forced(translator):
    subwords = translator.engine().subwords

    def search(sources, beam, nbest, *_):
        slotted = ([x for x in source if x == FIRST_SLOT] for source in sources)
        return [[hypothesis_of(subwords.encode("Doghouse ") + x, -1.0)] for x in slotted]

    model, terms = with_search(translator, search), {"Hund": "Dogh", "Katze": "tiger"}
    assert model.translate("Der Hund", glossary=terms) == "Doghouse"
    assert model.translate("Der Hund. Hund und Katze.", glossary=terms) == "Doghouse Doghouse tiger"


def test_a_glossary_that_the_model_obeys_changes_nothing(translator):
    terms = {"Hund": "dog", "Katze": "cat", "Boot": "boat"}
    assert translator.translate(GERMAN[:60], glossary=terms) == translator.translate(GERMAN[:60])
    assert sum("dog" in line for line in ENGLISH[:60]) > 1


def test_every_alternative_has_the_term(translator):
    (found,) = translator.nbest(["Der Hund sieht eine Katze."], 12, glossary={"Katze": "cat"})
    assert len(found) > 1
    assert all("cat" in translation.text for translation in found)


def test_alternatives_run_out_when_the_last_ones_lack_the_term(translator):
    encode = translator.engine().subwords.encode
    texts = ["The cat", "The dog", "A cat", "A dog"]

    def search(sources, beam, nbest, *_):
        return [[hypothesis_of(encode(x), -1.0 - i) for i, x in enumerate(texts)] for _ in sources]

    (found,) = with_search(translator, search).nbest(["Die Katze"], 4, glossary={"Katze": "cat"})
    assert {translation.text for translation in found} == {"The cat", "A cat"}
