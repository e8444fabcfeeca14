import math

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, records, write_lines

import nmt

KINDS = {
    "ngram": {"kind": "ngram", "order": 3},
    "chars": {"kind": "ngram", "units": "chars"},
    "subwords": {"kind": "ngram", "units": "subwords"},
    "window": {"kind": "window", "epochs": 3, "model": {"size": 24}},
    "stream": {"kind": "rnn", "epochs": 3, "model": {"size": 24}},
    "sentences": {
        "kind": "rnn",
        "mode": "sentences",
        "epochs": 3,
        "model": {"size": 24, "cell": "gru"},
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lms")
    write_lines(folder / "test", GERMAN[:50])
    for name, settings in KINDS.items():
        nmt.train_lm(GERMAN[50:1500], folder / name, **settings)
    return folder


@pytest.fixture(params=KINDS)
def lm(request, folder):
    return nmt.LanguageModel.load(folder / request.param)


def test_perplexity_is_exp_of_the_cross_entropy(lm):
    lines = GERMAN[:20]
    scores = lm.evaluate([*lines, " "], "sentences")
    total = sum(map(lm.log_prob, lines))
    assert scores.perplexity == pytest.approx(math.exp(-total / scores.tokens), rel=1e-4)
    assert [x["score"] for x in lm.score_lines(lines)] == pytest.approx(
        list(map(lm.log_prob, lines)), abs=1e-3
    )
    assert scores.word_perplexity < 40
    assert lm.perplexity(lines) == pytest.approx(lm.evaluate(lines).perplexity)
    assert (lm.perplexity(lines) == pytest.approx(scores.perplexity)) == (lm.mode == "sentences")
    with pytest.raises(nmt.DataError, match="empty"):
        lm.perplexity(["", " "])


def test_generation(lm):
    texts = [lm.generate(prompt="Der Hund", seed=seed) for seed in (1, 1, 2, 3, 4)]
    assert texts[0] == texts[1]
    assert len(set(texts)) > 2
    assert all(text.startswith("Der Hund") and "<" not in text for text in texts)
    greedy = [{"temperature": 0}, {"top_k": 1}, {"top_p": 1e-6}]
    assert len({lm.generate(max_tokens=20, **settings) for settings in greedy}) == 1
    assert lm.generate("Der Ω", seed=1).startswith("Der Ω")


def test_the_table_and_its_warnings(cli, folder):
    test = ["--test", folder / "test"]
    rows = records(cli("lm", "evaluate", folder / "ngram", folder / "stream", *test, "--json"))
    assert [row["mode"] for row in rows] == ["sentences", "stream"]
    assert {row["tokens"] for row in rows} == {sum(len(x.split()) + 1 for x in GERMAN[:50])}
    assert not cli.errors
    assert "3-gram" in cli("lm", "evaluate", folder / "ngram", folder / "chars", *test)
    assert "not comparable" in cli.errors


def test_per_line_scores_rank_sense_above_nonsense(cli, folder, tmp_path):
    lines = [GERMAN[0], "", " ".join(reversed(GERMAN[0].split())) + " Zebra"]
    command = [
        "lm",
        "evaluate",
        folder / "ngram",
        "--test",
        write_lines(tmp_path / "x", lines),
        "--per-line",
    ]
    figures, texts = zip(*(row.split("\t") for row in cli(*command).splitlines()), strict=True)
    assert list(texts) == lines
    assert float(figures[0]) < float(figures[2])
    assert [row["oov"] for row in records(cli(*command, "--json"))] == [0, 0, 1]


@pytest.mark.parametrize(
    ("smoothing", "word"), [("mle", "infinite"), ("stupid-backoff", "meaningless")]
)
def test_a_perplexity_that_is_none_is_explained(cli, folder, tmp_path, smoothing, word):
    assert (
        nmt.train_lm(["Ein Hund"], tmp_path, kind="ngram", smoothing=smoothing).generate(
            seed=1, top_k=1
        )
        == "Ein Hund"
    )
    command = ["lm", "evaluate", tmp_path, "--test", folder / "test"]
    assert word in cli(*command)
    assert records(cli(*command, "--json"))[0]["perplexity"] is None


def test_commands_refuse_what_makes_no_sense(cli, folder, model, tmp_path):
    train = ["lm", "train", "--train", folder / "test", "--out", tmp_path / "x"]
    assert "--kind" in cli(*train, status=2)
    assert "--order" in cli(*train, "--kind", "window", "--order", 1, status=2)
    assert "neural" in cli("lm", "export", folder / "window", "-o", tmp_path / "x.arpa", status=2)
    assert "--top-p" in cli("lm", "generate", folder / "ngram", "--top-p", 2, status=2)
    assert "translation model" in cli("lm", "generate", model, status=2)
    assert not list(tmp_path.iterdir())
    assert (
        cli("lm", "generate", folder / "ngram", "--prompt", "Zebra", "--count", 3).count("Zebra")
        == 3
    )
    assert "<unk>: Zebra" in cli.errors


@pytest.mark.parametrize("kind", ["ngram", "rnn"])
def test_fusion(model, folder, tmp_path, kind):
    biased = [line.replace("dog", "horse") for line in ENGLISH[100:1500]]
    nmt.train_lm(biased, tmp_path, kind=kind, tokenizer=model, epochs=2, model=TINY)
    line = "Der Hund sieht eine Katze."
    for weight, has_dog in ((0, True), (0.05, True), (5, False)):
        assert (
            "dog" in nmt.Translator.load(model, lm=tmp_path, lm_weight=weight).translate(line)
        ) == has_dog
    for name in ("ngram", "subwords"):
        with pytest.raises(nmt.ModelError, match="--tokenizer"):
            nmt.Translator.load(model, lm=folder / name)


def test_an_ensemble(model, tmp_path):
    alone, twice = (nmt.Translator.load(model, exact=True, ensemble=x) for x in ([], [model]))
    assert twice.nbest(GERMAN[:3], 2) == alone.nbest(GERMAN[:3], 2)
    other = nmt.train(PAIRS[:50], tmp_path / "a", init=model, epochs=1)
    mixed = nmt.Translator.load(model, exact=True, ensemble=[tmp_path / "a"])
    ((best,),) = mixed.nbest(GERMAN[:1], 1)
    each = [member.score(GERMAN[:1], [best.text])[0] for member in (alone, other)]
    assert best.log_prob == pytest.approx(sum(each) / 2, abs=1e-3)
    nmt.train(PAIRS[:50], tmp_path / "b", epochs=1, model=TINY)
    with pytest.raises(nmt.ModelError, match="another vocabulary"):
        nmt.Translator.load(model, ensemble=[tmp_path / "b"])
