"""`nmt align`, and documents wherever a corpus is taken."""

import csv
import io
import textwrap

import docx
import pytest
from helpers import PAIRS, TINY, sibling, write_lines

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.datatypes import Direction
from nmt.events import Note, Working
from nmt.formats.base import ReadOptions

DISTINCT = list(dict(PAIRS).items())
SOME = DISTINCT[:30]


def write(path, sentences):
    """A document with a heading, and then paragraphs of three sentences."""
    path.parent.mkdir(parents=True, exist_ok=True)
    title, *rest = sentences
    paragraphs = [" ".join(rest[at : at + 3]) for at in range(0, len(rest), 3)]
    if path.suffix == ".docx":
        document = docx.Document()
        document.core_properties.title = document.core_properties.comments = ""
        document.add_heading(title)
        for text in paragraphs:
            document.add_paragraph(text)
        document.save(path)
        return path
    zero = ",000" if path.suffix == ".srt" else ".000"
    cues = (
        f"{n + 1}\n00:{n:02}:00{zero} --> 00:{n:02}:0{1 + n % 7}{zero}\n<i>{x}</i>\n"
        for n, x in enumerate(sentences)
    )
    lines = {
        ".md": [f"# {title}\n", *(f"**{x[:3]}**{x[3:]}\n" for x in paragraphs)],
        ".html": [f"<h1>{title}</h1>", *(f"<p><a href='#'>{x}</a></p>" for x in paragraphs)],
        ".txt": [f"{textwrap.fill(x, 50)}\n" for x in (title, *paragraphs)],
        ".srt": cues,
        ".vtt": ["WEBVTT\n", *(cues if path.suffix == ".vtt" else ())],
    }
    return write_lines(path, lines[path.suffix])


def both(tmp_path, source, target, pairs=SOME):
    sides = zip((source, target), zip(*pairs, strict=True), strict=True)
    return [write(tmp_path / name, side) for name, side in sides]


def texts(pairs):
    return [tuple(pair[:2]) for pair in pairs]


def corpus(*paths, options=ReadOptions()):
    return read_corpus(CorpusSpec.of(paths), options, "utf-8")


@pytest.mark.parametrize("ending", [".md", ".html", ".docx", ".txt", ".srt", ".vtt"])
def test_each_format_gives_its_pairs(tmp_path, ending):
    events = []
    found = nmt.align(*both(tmp_path, f"a{ending}", f"b{ending}"), listener=events.append)
    assert texts(found) == SOME and min(x.confidence for x in found) > 0.8
    assert Working(30, 30, "sentences aligned") in events


def test_a_table_has_confidences_and_places_and_may_be_tmx(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.de.md", [a for a, _ in SOME])
    write(tmp_path / "a.en.docx", [b for _, b in SOME])
    header, *rows = csv.reader(io.StringIO(cli("align", "a.de.md", "a.en.docx")), "excel-tab")
    assert header == ["source", "target", "confidence", "source_place", "target_place"]
    assert texts(rows) == SOME and rows[4][3:] == ["a.de.md:5", "a.en.docx:3"]
    for name in ("x.tsv", "x.tmx"):
        cli("align", "a.de.md", "a.en.docx", "-o", name)
        stream = corpus(name)
        entries = list(stream.entries)
        assert stream.direction == ("de", "en") and texts(entries) == SOME
        assert all(entry.confidence > 0.8 and not entry.approved for entry in entries)
        assert next(corpus(name, options=ReadOptions("en", "de")).pairs) == SOME[0][::-1]
    assert "TMX or TSV" in cli("align", "a.de.md", "a.en.docx", "-o", "x.csv", status=2)
    assert "needs no aligning" in cli("align", "x.tsv", "a.en.docx", status=2)
    assert "does not exist" in cli("align", "b.md", "a.en.docx", status=2)
    assert "two folders" in cli("align", ".", "a.en.docx", status=2)


def test_lines_as_they_are(tmp_path):
    sources = [a for a, _ in SOME]
    targets = [b for _, b in SOME]
    targets[4:6] = [" ".join(targets[4:6]), ""]
    files = write_lines(tmp_path / "a", sources), write_lines(tmp_path / "b", targets)
    joined = nmt.align(*files, as_is=True)[4]
    assert joined[:2] == (" ".join(sources[4:6]), targets[4])
    assert joined[3:] == (f"{files[0]}:5-6", f"{files[1]}:5")
    assert texts(nmt.align(*files)) == SOME


def test_a_column_of_line_numbers_is_no_text(tmp_path):
    sides = [a for a, _ in SOME], [b for _, b in SOME[1:]]
    numbered = ([f"{n}\t{x}" for n, x in enumerate(side)] for side in sides)
    files = (write_lines(tmp_path / name, x) for name, x in zip("ab", numbered, strict=True))
    assert texts(nmt.align(*files, as_is=True)) == SOME[1:]


def test_what_is_no_translation_gives_no_pairs(cli, tmp_path):
    half = [(a, a if 10 <= i < 19 else b) for i, (a, b) in enumerate(SOME)]
    half[12] = (
        "Der Hund sieht heute die kleine Katze hier.",
        "Der Hund sieht heute die kleine Katze.",
    )
    assert texts(nmt.align(*both(tmp_path, "a.md", "b.md", half))) == SOME[:10] + SOME[19:]
    same = both(tmp_path, "a.md", "b.md", [(a, a) for a, _ in SOME])
    assert "same text" in cli("align", *same, "-o", tmp_path / "x.tsv", status=2)
    other = [(a, b) for (a, _), (_, b) in zip(DISTINCT[:60], DISTINCT[60:], strict=False)]
    files = both(tmp_path, "a.md", "b.md", other)
    assert "not to be translations" in cli("align", *files, "-o", tmp_path / "x.tsv", status=2)
    assert "is empty" in cli("align", files[0], write_lines(tmp_path / "c.md", []), status=2)
    assert not (tmp_path / "x.tsv").exists()


def test_two_folders_are_paired_by_their_paths(tmp_path):
    both(tmp_path, "de/a.md", "en/a.md", DISTINCT[:30])
    both(tmp_path, "de/b/it.md", "en/b/IT.docx", DISTINCT[30:60])
    both(tmp_path, "de/c.de.html", "en/c_en.html", DISTINCT[60:63])
    both(tmp_path, "de/only.md", "en/other.md")
    write_lines(tmp_path / "de/d.docx", ["broken"]), write(tmp_path / "en/d.docx", ["A dog."])
    events = []
    found = nmt.align(tmp_path / "de", tmp_path / "en", listener=events.append)
    assert texts(found) == DISTINCT[:63]
    warned = " ".join(x.text for x in events if isinstance(x, Note) and x.warning)
    assert all(x in warned for x in ("only.md has no partner", "other.md has no", "d.docx is not"))
    stream = corpus(tmp_path / "de", tmp_path / "en", options=ReadOptions("en"))
    assert stream.direction == ("en", "de") and next(stream.pairs) == DISTINCT[0][::-1]


@pytest.mark.parametrize(
    ("source", "target", "direction"),
    [
        ("a.de.md", "a.en.md", ("de", "en")),
        ("de/x/a.md", "en/x/a.md", ("de", "en")),
        ("German/a.md", "English/a.md", ("de", "en")),
        ("a.md", "a_en.md", (None, "en")),
        ("a.md", "en/a.md", (None, "en")),
    ],
)
def test_the_documents_of_one_folder(tmp_path, source, target, direction):
    both(tmp_path, source, target)
    stream = corpus(tmp_path)
    assert stream.direction == direction and list(stream.pairs) == SOME


def test_a_word_in_a_name_is_no_language(tmp_path):
    assert corpus(*both(tmp_path, "anleitung.md", "how-to.md")).direction == Direction()


def test_two_projects_are_not_source_and_target(tmp_path):
    for name, pair in zip("ab", SOME, strict=False):
        write(tmp_path / name / "README.md", ["Read me."])
        write_lines(tmp_path / name / "x.tsv", ["de\ten", "\t".join(pair)])
    assert list(corpus(tmp_path / "a", tmp_path / "b").pairs) == SOME[:2]


def train(tmp_path, *paths, **more):
    events, out = [], tmp_path / "model"
    model = nmt.train(paths, out, minutes=0.001, model=TINY, listener=events.append, **more)
    left = (x.read_text("utf-8") for x in sibling(out).glob("left-out.tsv"))
    return model, " ".join(x.text for x in events if isinstance(x, Note)), "".join(left)


def test_training_aligns_on_the_way_and_approves_nothing(tmp_path):
    both(tmp_path, "de/a.md", "en/a.md", DISTINCT[:90])
    model, said, _ = train(tmp_path, tmp_path / "de", tmp_path / "en")
    assert model.directions == [("de", "en")] and "Of 90 aligned pairs, 0 are not sure" in said
    assert {x.origin for (x,) in model.nbest([a for a, _ in DISTINCT[:90]], 1)} == {"model"}


def test_only_the_reviewed_rows_of_an_aligned_table_are_approved(cli, tmp_path, folder):
    marks = ["0,4", "95%", "ok", "", *["0.99"] * 26]
    rows = [f"{a};{b};{x}" for (a, b), x in zip(SOME, marks, strict=True)]
    table = write_lines(tmp_path / "x.csv", ["Source;Target;Confidence", *rows])
    table.write_text(table.read_text("utf-8").replace(", ", " "), "utf-8")
    sources = [a.replace(", ", " ") for a, _ in SOME[:4]]
    (tmp_path / "run").mkdir()
    model, said, left = train(tmp_path / "run", table)
    assert "Of 28 aligned pairs, 1 are not" in said and f"2\tunsure\t{sources[0]}" in left
    assert [x.origin == "memory" for (x,) in model.nbest(sources, 1)] == [False, False, True, True]
    assert "2 learned" in cli("learn", folder, table) and "reviewed them: 28" in cli.errors
    assert "29 learned" in cli("learn", folder, table, "--approve-all")


def test_text_files_go_line_for_line_unless_their_lengths_differ(tmp_path):
    source = write_lines(tmp_path / "x.de", [a for a, _ in SOME])
    target = write_lines(tmp_path / "x.en", [b for _, b in SOME[:9] + SOME[10:]])
    entries = list(corpus(source, target).entries)
    assert texts(entries) == SOME[:9] + SOME[10:] and not any(x.approved for x in entries)


def test_a_drifted_stretch_is_neither_trained_on_nor_learned(cli, tmp_path, folder):
    sources, targets = map(list, zip(*DISTINCT[:200], strict=True))
    targets[100:150] = [*targets[101:150], "The end."]
    files = write_lines(tmp_path / "x.de", sources), write_lines(tmp_path / "x.en", targets)
    (tmp_path / "run").mkdir()
    model, said, left = train(tmp_path / "run", *files)
    assert "from line 101 to 150" in said and "nmt align" in said and left.count("\tdrifted") == 50
    assert [x.origin for (x,) in model.nbest(sources[99:101], 1)] == ["memory", "model"]
    assert "150 learned" in cli("learn", folder, *files) and "line 101" in cli.errors


@pytest.mark.parametrize("ending", [".docx", ".md"])
def test_learning_from_a_corrected_document(cli, tmp_path, folder, ending):
    source = write(tmp_path / f"a{ending}", [a for a, _ in SOME])
    edited = [b for _, b in SOME]
    for row in (2, 4):  # The second of these begins in bold type in Markdown.
        edited[row] = edited[row].replace(".", " indeed.")
    corrected = write(tmp_path / f"b{ending}", [*edited, "Translated by Zqx, 2026!"])
    assert "2 learned" in cli("learn", folder, source, corrected)
    assert "drafts, unchanged: 28" in cli.errors and "Translated by Zqx" in cli.errors
    cli("translate", folder, source, "-o", again := tmp_path / f"c{ending}")
    assert [x.target for x in nmt.align(source, again)] == edited


def test_a_model_of_either_direction_adds_evidence(tmp_path, model):
    words = [("der Hund", "the dog"), ("die Maus", "the mouse"), ("der Mann", "the man")]
    german = write_lines(tmp_path / "x.de", [a for a, _ in words] + ["der Koch"])
    english = write_lines(tmp_path / "x.en", [words[0][1], words[2][1], "the cook"])
    expected = [words[0], words[2], ("der Koch", "the cook")]
    assert texts(nmt.align(german, english, model=model)) == expected
    assert texts(nmt.align(english, german, model=model)) == [x[::-1] for x in expected]
    with pytest.raises(nmt.ConfigError, match="model translates"):
        nmt.align(german, english.rename(tmp_path / "x.fr"), model=model)
