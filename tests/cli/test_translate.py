import subprocess

import pytest
from helpers import ENGLISH, GERMAN, NMT, records, snapshot, write_lines

ODD = [GERMAN[0], "", "Ein\rHund", "Ein\u2028Hund\x85", "🙂", "</s>", " ", "\0", "▁", GERMAN[1]]


@pytest.mark.parametrize("flags", [[], ["--exact"], ["--as-is"], ["--beam", 1], ["--nbest", 3]])
def test_one_line_out_for_each_line_in(cli, model, tmp_path, flags):
    cli("translate", model, *flags, write_lines(tmp_path / "in", ODD), "-o", tmp_path / "out")
    lines = (tmp_path / "out").read_bytes().decode().splitlines()
    assert [bool(line) for line in lines] == [bool(line.strip()) for line in ODD]
    assert [line.split("\t")[0] for line in (lines[0], lines[-1])] == ENGLISH[:2]


def test_nbest_as_json(cli, model, tmp_path):
    (found,) = records(
        cli("translate", model, write_lines(tmp_path / "in", GERMAN[:1]), "--nbest", 8, "--json")
    )
    scores = [entry["score"] for entry in found["nbest"]]
    assert len({entry["translation"] for entry in found["nbest"]}) == 8
    assert scores == sorted(scores, reverse=True)
    assert (found["translation"], found["score"]) == (ENGLISH[0], scores[0])


def test_a_pipe_gets_each_answer_at_once(model):
    with subprocess.Popen(
        [*NMT, "translate", model], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        for source, target in (("", ""), (GERMAN[0], ENGLISH[0]), (GERMAN[1], ENGLISH[1])):
            process.stdin.write(source.encode() + b"\n")
            process.stdin.flush()
            assert process.stdout.readline().decode() == target + "\n"
    assert process.returncode == 0


def test_refusals_write_nothing(cli, model, tmp_path):
    text = write_lines(tmp_path / "in", GERMAN[:3])
    (tmp_path / "link").symlink_to(text)
    (tmp_path / "late").write_bytes(b"Hund\n" * 50_000 + b"\xff\n")
    before = snapshot(tmp_path), snapshot(model)
    for arguments, part in [
        ([text, "-o", tmp_path / "link"], "also an input"),
        ([text, "-o", model / "model.json"], "also an input"),
        ([tmp_path / "late", "-o", tmp_path / "out"], "line 50001"),
        ([tmp_path / "none", "-o", tmp_path / "out"], "does not exist"),
        ([text, "-o", tmp_path], "cannot be written"),
        ([text, "--beam", 0], "--beam"),
        ([text, "--baem", 1], "--beam"),
        ([text, "--lm-weight", 1], "--lm"),
        ([tmp_path / "x.tmx"], "not translated"),
    ]:
        assert part in cli("translate", model, *arguments, status=2)
    assert (snapshot(tmp_path), snapshot(model)) == before
