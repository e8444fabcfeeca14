"""What an install for translating only has to do."""

import subprocess

import docx
from helpers import ENGLISH, GERMAN, write_lines
from serving import Server


def slim_commands_work(command, model, folder):
    def run(*arguments, status=0):
        given = {"input": GERMAN[0], "capture_output": True, "encoding": "utf-8", "cwd": folder}
        result = subprocess.run([*command, *arguments], **given)
        assert result.returncode == status and "slower" not in result.stderr, result.stderr
        return result.stderr if status else result.stdout

    assert run("translate", model, "--ensemble", model) == ENGLISH[0] + "\n"
    documents = folder / "documents"
    documents.mkdir()
    po = 'msgid ""\nmsgstr "Language: en\\n"\n\nmsgid "{}"\nmsgstr ""'
    for ending, form in {"md": "# {}", "html": "<p>{}", "po": po}.items():
        write_lines(documents / f"a.{ending}", [form.format(GERMAN[0])])
    word = docx.Document()
    word.add_paragraph(GERMAN[0])
    word.save(documents / "a.docx")
    run("learn", model, write_lines(folder / "mine.tsv", [f"{GERMAN[1]}\tMine."]))
    run("translate", model, documents, "-o", "out")
    assert docx.Document(folder / "out/a.docx").paragraphs[0].text == ENGLISH[0]
    assert sum(ENGLISH[0].encode() in path.read_bytes() for path in folder.glob("out/*")) == 3
    sides = (write_lines(folder / x, y[:20]) for x, y in (("x.de", GERMAN), ("x.en", ENGLISH)))
    assert f"{GERMAN[5]}\t{ENGLISH[5]}" in run("align", *sides, "--model", model)
    run("memory", model, "-o", "memory.tmx")
    with Server(model, command=command) as server:
        assert server.send("GET", "/").status == 200
        assert server.translate(GERMAN[:2])["translatedText"] == [ENGLISH[0], "Mine."]
    for more in (["translate", model, "--exact"], ["train", "--train", "mine.tsv", "--out", "m"]):
        assert "which is not installed" in run(*more, status=2)
