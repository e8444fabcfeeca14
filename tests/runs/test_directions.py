"""One model for several directions, and back-translation."""

import json
import shutil

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, records, same_weights, write_lines, write_pairs

import nmt
from nmt.corpus.mixture import Examples, Mixture
from nmt.datatypes import Sentences
from nmt.events import Note, Progress
from nmt.text import language_tags
from nmt.text.subwords import Subwords
from nmt.training import backtranslation, loop

# A third language, in another script.
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")
RUSSIAN = [line.lower().translate(CYRILLIC) for line in ENGLISH]
TEXTS = {"de": GERMAN, "en": ENGLISH, "ru": RUSSIAN}
QUICK = {"epochs": 1, "model": TINY}


def files(folder, stem, languages, rows):
    return [write_lines(folder / f"{stem}.{code}", TEXTS[code][rows]) for code in languages.split()]


def chrf(outputs, references):
    return nmt.score(outputs, references).chrf


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """German into English and Russian, and back."""
    folder = tmp_path_factory.mktemp("many")
    train = files(folder, "a", "de en", slice(100, 1300)) + files(
        folder, "b", "de ru", slice(1300, 1900)
    )
    settings = {"multilingual": True, "both_ways": True, "epochs": 3, "model": {"size": 48}}
    nmt.train(train, folder / "model", **settings)
    return folder / "model"


@pytest.mark.parametrize("exact", [False, True])
def test_each_direction_writes_its_own_language(many, exact):
    model = nmt.Translator.load(many, exact=exact)
    assert model.directions == [("de", "en"), ("en", "de"), ("de", "ru"), ("ru", "de")]
    assert (model.source_lang, model.target_lang) == (None, None)
    for source, target in model.directions:
        sides = {"source_lang": source, "target_lang": target}
        outputs = model.translate(TEXTS[source][:30], memory=False, **sides)
        scores = {code: chrf(outputs, lines[:30]) for code, lines in TEXTS.items()}
        assert scores.pop(target) > max(40, 1.5 * max(scores.values()))


def test_the_tag_alone_tells_the_network_the_language(many):
    model = nmt.Translator.load(many)
    for right, wrong in (("en", "ru"), ("ru", "en")):
        pairs = (GERMAN[:20], TEXTS[right][:20])
        told, misled = (sum(model.score(*pairs, target_lang=code)) for code in (right, wrong))
        assert told > misled + 20


def test_a_direction_is_chosen_by_flags_or_by_the_file(many, cli, tmp_path):
    german, english = files(tmp_path, "x", "de en", slice(2))
    error = cli("translate", many, german, status=2)
    assert "de into en, de into ru" in error and "--target-lang" in error
    assert "ru into de" in cli("translate", many, german, "--target-lang", "fr", status=2)
    assert "ru into de" in cli("translate", many, german, "--source-lang", "fr", status=2)
    model = nmt.Translator.load(many)
    assert cli("translate", many, german, "--target-lang", "RU").splitlines() == model.translate(
        GERMAN[:2], target_lang="ru"
    )
    back = model.translate(ENGLISH[:2], source_lang="en")
    assert cli("translate", many, english).splitlines() == back
    catalogue = 'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "{}"\nmsgstr ""\n'
    (tmp_path / "x.po").write_text(catalogue.format("ru", GERMAN[0]), "utf-8")
    assert model.translate(GERMAN[0], target_lang="ru") in cli("translate", many, tmp_path / "x.po")
    (tmp_path / "x.po").write_text(catalogue.format("fr", GERMAN[0]), "utf-8")
    assert "de into en" in cli("translate", many, tmp_path / "x.po", status=2)
    with pytest.raises(nmt.ConfigError, match="--source-lang and --target-lang"):
        model.translate(GERMAN[0])


def test_each_direction_has_its_scores_and_its_part_of_the_report(many, cli, tmp_path):
    test = files(tmp_path, "x", "de en", slice(9)) + files(tmp_path, "y", "ru de", slice(9))
    found = records(cli("evaluate", many, "--test", *test, "--json"))
    assert [(x["source_lang"], x["target_lang"]) for x in found] == [("de", "en"), ("ru", "de")]
    assert all(x["chrf"] > 40 for x in found)
    (turned,) = records(cli("evaluate", many, "--test", *test[:2], "--target-lang", "de", "--json"))
    assert (turned["source_lang"], turned["target_lang"]) == ("en", "de")
    page = (many / "report.html").read_text("utf-8")
    for own in nmt.Translator.load(many).results["directions"]:
        assert f"({own['source_lang']} to {own['target_lang']})" in page
        assert f"{own['valid']['bleu']:.2f} ±" in page


def test_each_direction_has_its_memory(many, cli, tmp_path):
    shutil.copytree(f"{many}.corpus", tmp_path / "model.corpus")
    model = nmt.Translator.load(folder := shutil.copytree(many, tmp_path / "model"))
    assert model.nbest([RUSSIAN[1300]], 1, source_lang="ru")[0][0].origin == "memory"
    assert model.translate(GERMAN[100], target_lang="en") == ENGLISH[100]
    with pytest.raises(nmt.ConfigError, match="--target-lang"):
        model.learn([("Hund", "hound")], source_lang="de")
    model.learn([("Hund", "hound")], target_lang="en")
    cli("learn", folder, write_lines(tmp_path / "x.tsv", ["de\tru", "Hund\tпёс"]))
    assert [model.translate("Hund", target_lang=x) for x in ("en", "ru")] == ["hound", "пёс"]
    cli("memory", folder, "--learned", "--target-lang", "ru", "-o", tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text("utf-8") == "de\tru\nHund\tпёс\n"


def test_several_pairs_need_the_flag_and_known_languages(cli, tmp_path):
    train = files(tmp_path, "a", "de en", slice(30)) + files(tmp_path, "b", "de ru", slice(30))
    out = ["--out", tmp_path / "run"]
    assert "--multilingual" in cli("train", "--train", *train, *out, status=2)
    assert "--multilingual" in cli("train", "--train", *train, "--both-ways", *out, status=2)
    valid = ["--valid", *files(tmp_path, "c", "en ru", slice(5))]
    assert "en to ru" in cli("train", "--train", *train, "--multilingual", *valid, *out, status=2)
    with pytest.raises(nmt.ConfigError, match="must know both languages"):
        nmt.train(PAIRS[:30], tmp_path / "run", both_ways=True)
    assert not (tmp_path / "run").exists()


def test_no_direction_is_trained_on_what_another_holds_out(tmp_path):
    rows = slice(300)
    train = files(tmp_path, "a", "de en", rows) + files(tmp_path, "b", "ru en", rows)
    model = nmt.train(train, tmp_path / "run", multilingual=True, **QUICK)
    held_out = [
        {x["reference"] for x in records(path.read_text("utf-8"))}
        for path in (tmp_path / "run.corpus").glob("valid.*.jsonl")
    ]
    assert len(held_out) == 2
    secret = set.union(*held_out)
    for own, sources in zip(model.results["directions"], (GERMAN, RUSSIAN), strict=True):
        pairs = set(zip(sources[rows], ENGLISH[rows], strict=True))
        assert own["pairs"] == sum(target not in secret for _, target in pairs) > 250


def test_a_small_direction_is_sampled_up():
    def part(rows, tag):
        return Examples(Sentences.of([[9]] * rows), Sentences.of([[9]] * rows), (tag,))

    mixture = Mixture([part(900, 1), part(100, 2), part(400, 3)], 64, seed=1)
    shown = [row[0] for index in range(len(mixture)) for row in mixture[index][0].rows()]
    assert [shown.count(tag) for tag in (1, 2, 3)] == [900, 300, 600]


def test_text_cannot_spell_a_tag():
    subwords = Subwords.learn(ENGLISH[:200], 400).with_tags(
        [language_tags.to("de"), language_tags.SYNTHETIC]
    )
    own = set(subwords.tags.values())
    assert len(own) == 2 and own <= set(subwords.banned_ids)
    assert not own & set(subwords.encode("<to de> <made up>"))
    assert subwords.decode(subwords.encode("<to de>")) == "<to de>"


def test_init_gains_subwords_for_a_new_script_and_cuts_old_text_as_before(model, tmp_path):
    first = nmt.Translator.load(model).engine().subwords
    train = files(tmp_path, "a", "de ru", slice(100, 700))
    tuned = nmt.train(train, tmp_path / "run", init=model, epochs=3)
    subwords = tuned.engine().subwords
    assert subwords.encode_all(GERMAN[:50]) == first.encode_all(GERMAN[:50])
    assert len(subwords.encode(RUSSIAN[0])) < len(first.encode(RUSSIAN[0])) / 4
    assert chrf(tuned.translate(GERMAN[:30], memory=False), RUSSIAN[:30]) > 50


def test_init_from_one_direction_of_many_keeps_its_tag_and_memory(many, cli, tmp_path):
    train = files(tmp_path, "a", "de ru", slice(20))
    cli("train", "--train", *train, "--init", many, "--epochs", 1, "--out", tmp_path / "run")
    assert "will not translate de into en, en into de, ru into de" in cli.errors
    tuned = nmt.Translator.load(tmp_path / "run")
    assert tuned.directions == [("de", "ru")]
    assert tuned.translate(GERMAN[1300]) == RUSSIAN[1300]
    assert chrf(tuned.translate(GERMAN[30:60], memory=False), RUSSIAN[30:60]) > 40


def test_monolingual_text_is_translated_anew_tagged_and_never_a_reference(tmp_path, monkeypatch):
    made_up, batch = [], backtranslation.BackTranslation.batch

    def watched(self, stream, index):
        sides = batch(self, stream, index)
        made_up.extend(zip(*(side.rows() for side in sides), strict=True) if not stream else [])
        return sides

    monkeypatch.setattr(backtranslation.BackTranslation, "batch", watched)
    text = write_lines(tmp_path / "big.txt", ENGLISH[:300])
    sets = {"train": PAIRS[2000:], "valid": PAIRS[:20]}
    sets = {name: write_pairs(tmp_path / name, pairs) for name, pairs in sets.items()}
    model = nmt.train(
        out=tmp_path / "run", monolingual=[text], epochs=5, model={"size": 48}, **sets
    )
    subwords = model.engine().subwords
    assert model.directions == [("de", "en")]
    assert {source[0] for source, _ in made_up} == {subwords.tags[language_tags.SYNTHETIC]}
    pairs = [(subwords.decode(source), subwords.decode(target)) for source, target in made_up]
    assert {target for _, target in pairs} == set(ENGLISH[:300]) - set(ENGLISH[:20])
    truth = dict(zip(ENGLISH, GERMAN, strict=True))
    assert chrf([a for a, _ in pairs[-100:]], [truth[b] for _, b in pairs[-100:]]) > 50
    assert len(set(pairs)) > len({target for _, target in pairs})
    assert model.results["memory"] == len(set(PAIRS[2000:]))


def test_monolingual_text_must_be_in_a_target_language(cli, tmp_path):
    train = ["--train", *files(tmp_path, "a", "de en", slice(30)), "--out", tmp_path / "run"]
    german, plain = (write_lines(tmp_path / x, GERMAN[40:50]) for x in ("more.de", "more.txt"))
    assert "translate into en" in cli("train", *train, "--monolingual", german, status=2)
    assert "by its ending" in cli("train", *train, "--both-ways", "--monolingual", plain, status=2)
    empty = write_lines(tmp_path / "none.en", ["", " "])
    assert "is empty" in cli("train", *train, "--monolingual", empty, status=2)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("both_ways", [False, True])
def test_back_translation_resumes_exactly(tmp_path, monkeypatch, both_ways):
    monkeypatch.setattr(loop, "_REPORT_SECONDS", -1)
    settings = {
        "train": files(tmp_path, "a", "de en", slice(300)),
        "monolingual": files(tmp_path, "more", "en", slice(300, 600)),
        "both_ways": both_ways,
        "epochs": 2,
        "model": TINY,
        "training": {"checkpoint_seconds": 0},
    }
    nmt.train(out=tmp_path / "whole", **settings)

    def stop(event):
        if isinstance(event, Progress) and event.fraction > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nmt.train(out=tmp_path / "parts", listener=stop, **settings)
    with pytest.raises(nmt.ModelError, match="training data differs"):
        nmt.train(out=tmp_path / "parts", **settings | {"monolingual": None})
    events = []
    nmt.train(out=tmp_path / "parts", listener=events.append, **settings)
    assert any(isinstance(x, Note) and "Resuming" in x.text for x in events)
    assert same_weights(tmp_path / "whole", tmp_path / "parts")
    command = json.loads((tmp_path / "parts" / "run.json").read_bytes())["command"]
    assert "--monolingual" in command and ("--both-ways" in command) == both_ways
