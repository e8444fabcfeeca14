import pickle

import pytest
from helpers import (
    CASES,
    ENGLISH,
    GERMAN,
    answering,
    hypothesis_of,
    records,
    with_search,
    write_lines,
    write_pairs,
)

from nmt.corpus.glossary_files import read_terms
from nmt.datatypes import Direction
from nmt.text.glossary import Glossary

EN_DE, DE_EN = Direction("en", "de"), Direction("de", "en")
TBX = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xml:lang="en"><text><body><conceptEntry>
<langSec xml:lang="en-GB"><termSec><term>dog</term></termSec><termSec><term>cur</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></termSec></langSec>
<langSec xml:lang="fr"><termSec><term>chien</term></termSec></langSec>
<langSec xml:lang="de"><termSec><term>Hund</term></termSec><termSec><term>Kö<hi>ter</hi></term>
</termSec></langSec></conceptEntry><conceptEntry/></body></text></tbx>"""


@pytest.mark.parametrize(
    ("language", "terms", "text", "has"),
    [
        ("de", ["Seite"], "Seitentitel", True),
        ("de", ["Seite"], "Die Startseite", True),
        ("de", ["Seite"], "SEITENTITEL", True),
        ("de", ["Suche"], "Suchmaschinen", True),
        ("de", ["Buch"], "Zwei Bücher", True),
        ("de", ["Sperrliste"], "Sperrlisten", True),
        ("de", ["statische Seite"], "mit statischen Seiten", True),
        ("de", ["Seite", "Seite"], "Seite zu Seite", True),
        ("de", ["Seite", "Seite"], "Eine Seite", False),
        ("de", ["Ort"], "Die Antwort", False),
        ("de", ["Ende"], "Das laufende Jahr", False),
        ("de", ["Seite"], "Zu %(Seite)s", False),
        ("en", ["page"], "Pages", True),
        ("en", ["mouse"], "Two mice", True),
        ("en", ["cart"], "A cartoon", False),
        ("en", ["cart"], "A carton", False),
        ("en", ["rate"], "Separate", False),
        ("en", ["Apple"], "An apple", False),
        ("en", ["iPhone"], "An iphone", False),
        ("zh", ["页面"], "删除页面吧", True),
        (None, ["page"], "Pages", True),
        (None, ["cart"], "A cartoon", False),
        (None, ["Ende"], "Das laufende Jahr", False),
        ("gn", ["Seite"], "Seitentitel", True),
    ],
)
def test_whether_a_translation_has_a_term(language, terms, text, has):
    glossary = Glossary([("x", terms[0])], Direction(None, language))
    assert glossary.is_broken_by("x " * len(terms), text) != has


def test_terms_match_inflected_words_and_capitals_only_capitals():
    glossary = pickle.loads(
        pickle.dumps(Glossary(*read_terms(CASES / "memory/terms.csv", EN_DE, "utf-8")))
    )
    lines = (CASES / "memory/terms.en").read_text("utf-8").splitlines()[:7]
    lines += ["Search monitored sites", "Stop SEEDING"]
    assert [[x.term for x in glossary.find(line)] for line in lines] == [
        *[["monitor"]] * 2,
        ["Transmission", "blocklist"],
        [],
        ["blocklist"],
        ["peer"],
        ["status page"],
        [],
        ["seed"],
    ]
    assert glossary.count_uses(["At %(peer)s or http://x.org/peer"], [""]) == (0, 0)
    acronyms = Glossary(*read_terms(CASES / "memory/acronym.csv", DE_EN, "utf-8"))
    assert [x.form for x in acronyms.find("In IN sind Hunde in hunde")] == ["IN", "Hunde"]


@pytest.mark.parametrize(
    ("direction", "term", "text", "expected"),
    [
        (EN_DE, ("monitor", "Monitor"), "monitors", ["Monitore"]),
        (EN_DE, ("monitor", "Monitor"), "monitor", ["Monitor"]),
        (EN_DE, ("book", "Buch"), "books", ["Bücher"]),
        (EN_DE, ("user", "Benutzer"), "users", ["Benutzer"]),
        (EN_DE, ("blocklist", "Sperrliste"), "blocklists", ["Sperrlisten"]),
        (DE_EN, ("Hund", "canine"), "Hunden", ["canines"]),
        (DE_EN, ("Hund", "canine"), "Hundes", ["canine"]),
        (DE_EN, ("Fenster", "casement"), "Fenster", ["casement", "casements"]),
        (Direction("en", "fr"), ("horse", "cheval"), "horses", ["chevaux"]),
    ],
)
def test_the_forms_that_fit(direction, term, text, expected):
    glossary = Glossary([term], direction)
    (occurrence,) = glossary.find(text)
    assert [x for x, fits in glossary.forms(term[1], occurrence).items() if fits] == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("terms-4col.csv", "Hund:canine Bank:pew"),
        ("terms.tbx", "Hund:canine"),
        ("wordlist-senses.de-en.tsv", "Hund:hound Hund:cur Bank:bench Ball:ball laufen:jog"),
    ],
)
def test_files_of_terms(name, expected):
    terms = [tuple(item.split(":")) for item in expected.split()]
    assert read_terms(CASES / "memory" / name, DE_EN, "utf-8") == (terms, DE_EN)
    assert read_terms(CASES / "memory" / name, EN_DE, "utf-8")[0] == [x[::-1] for x in terms]


def test_a_term_base_forbids_terms_and_has_several_languages(cli, model, tmp_path):
    path = write_lines(tmp_path / "x.tbx", [TBX])
    assert read_terms(path, DE_EN, "utf-8")[0] == [("Hund", "dog"), ("Köter", "dog")]
    assert len(read_terms(path, EN_DE, "utf-8")[0]) == 4
    write_lines(path, [TBX.replace('"de"', '"it"')])
    assert "en-GB, fr, it" in cli("translate", model, __file__, "--glossary", path, status=2)


def test_only_the_terms_that_the_model_misses_are_put_in(translator):
    terms = {"Hund": "dog", "Katze": "tiger", "MP3 Spieler": "Walkman", "Quokka": "wallaby"}
    for source, expected in {
        "Der Hund sieht zwei Katzen.": "The dog sees zwei tigers.",
        "Katze": "Tiger",
        "Der <b>Quokka</b> sieht %s und MP3 Spieler.": "The <b>wallaby</b> sees %s and Walkman.",
    }.items():
        assert translator.translate(source, glossary=terms) == expected


def test_of_two_translations_the_model_may_use_either(translator, tmp_path):
    terms = write_lines(tmp_path / "x.tsv", ["Hund\thound", "Hund\tdog", "Katze\ttiger; lion"])
    assert translator.translate("Der Hund und die Katze", glossary=terms) == "The dog and the tiger"


def test_a_term_that_finds_no_place_is_added_and_marked(translator):
    ((best,),) = answering(translator, "12").nbest(
        [" und ".join(["Katze"] * 10)], 1, glossary={"Katze": "tiger"}
    )
    assert best.text.count("iger") == 10 and best.confidence == 0


def test_a_glossary_that_the_model_obeys_changes_nothing(translator):
    terms = {"Hund": "dog", "Katze": "cat", "Boot": "boat"}
    assert translator.translate(GERMAN[:60], glossary=terms) == translator.translate(GERMAN[:60])
    assert sum("dog" in line for line in ENGLISH[:60]) > 1


def test_every_alternative_has_the_term(translator):
    encode = translator.engine().subwords.encode
    texts = ["The cat", "The dog", "A cat", "A dog"]

    def search(sources, beam, nbest, *_):
        return [[hypothesis_of(encode(x), -1.0 - i) for i, x in enumerate(texts)] for _ in sources]

    (found,) = with_search(translator, search).nbest(["Die Katze"], 4, glossary={"Katze": "cat"})
    assert {translation.text for translation in found} == {"The cat", "A cat"}


def test_evaluate_gives_the_share_of_terms_used(cli, model, translator, tmp_path):
    pairs = [("Der Hund sieht Hunde.", "x"), ("Die Katze malt.", "y")]
    terms = write_lines(tmp_path / "x.tsv", ["Hund\thound"])
    command = [
        "evaluate",
        model,
        "--test",
        *write_pairs(tmp_path / "x", pairs),
        "--glossary",
        terms,
    ]
    assert "100.0% of 2 terms used" in cli(*command)
    assert records(cli(*command, "--json"))[0]["terms_used"] == 1
    given = ["The hound sees dogs.", "z"]
    scores = translator.evaluate(*zip(*pairs, strict=True), glossary=terms, translations=given)
    assert (scores.terms, scores.terms_used) == (2, 0.5)
