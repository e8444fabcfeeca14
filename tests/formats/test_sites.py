"""The Markdown of documentation sites, and HTML with templates, forms and icons."""

import re
import subprocess
import sys

import markdown
import pytest
import structures
from helpers import (
    CASES,
    ENGLISH,
    GERMAN,
    hostile,
    prose,
    rewritten,
    scrambler,
    translate_bytes,
    with_search,
    write_lines,
)

import nmt

PAGES = ["anchor.md", "ext.md", "fences.md", "import.md", "mkdocs-box.md", "shortcode.md"]


@pytest.mark.parametrize("name", PAGES)
def test_python_markdown_reads_the_same_structure(translator, name):
    text = (CASES / "pages" / name).read_text("utf-8")
    model = with_search(translator, scrambler(translator.engine().subwords, 0))
    assert rewritten(name, text, str) == text
    for output in (rewritten(name, text), translate_bytes(model, text.encode(), name).decode()):
        assert structures.of_markdown(output) == structures.of_markdown(text)


@pytest.mark.parametrize(
    "form",
    [
        '!!! note "{0}"\n    {0}\n\n???+ tip "{0}"\n\n    {0}\n\n===! "{0}"\n\n    {0}\n',
        ":::tip[{0}]\n{0}\n:::\n\n::: details {0} {{open}}\n{0}\n:::\n",
        "/// tip | {0}\n    attrs: {{class: a}}\n{0}\n///\n\n/// html | div.a\n{0}\n///\n",
        "::: paket.Hund\n    options:\n      members: hund\n\n"
        ":::: a\n```\n::::\nHund\n```\n{0}\n::::\n",
        "> [!NOTE]\n> {0}\n\n> [!tip] {0}\n> {0}\n\n{0}\n:   {0}\n\n*[HTML]: {0}\n",
        "{0}\n$$\nhund\n\nkatze\n$$\n{0}\n\n\\begin{{align}}\nhund\n\\end{{align}}\n",
        "{0}\n{{: .rot }}\n\n![{0}](a.png){{ width=50% }}\n\n"
        "[{0}](a){{ .knopf }}\n\n**{0}**{{#b}}\n",
        '--8<--\nhund.md\n--8<--\n\n[TOC]\n\n<div class="a" markdown>\n- {0}\n- {0}\n</div>\n',
        "{{% if hund %}}\n{0}\n{{% endif %}}\n"
        "{{% highlight c %}}\nhund\n\nkatze\n{{% endhighlight %}}\n",
        '{{{{< tab name="hund" >}}}}\n{0}\n{{{{< /tab >}}}}\n\n[{0}]({{{{< ref "a b.md" >}}}})\n',
        '<Karte :hund="a" @click="b">{0}</Karte>\n\n[{0}][anderswo]\n\n=={0}==\n\n^[{0}]\n',
        'import A from "./hund"\nexport const b = () => (\n  <p>Hund</p>\n\n)\n\n'
        '<A.B hund={{{{a: "}}"}}}} {{...c}}\n  label="{0}">\n    {0}\n\n'
        "    <CodeBlock>hund</CodeBlock>\n</A.B>\n\n"
        "## {0} {{/* #hund */}}\n\n{{hunde.map((x) =>\n\n<b>hund</b>)}}\n",
    ],
    ids=range(12),
)
def test_titles_and_bodies_are_translated_and_nothing_else(form):
    for line_end in ("\n", "\r\n"):
        text, expected = (form.format(x).replace("\n", line_end) for x in ("Ein Tier", "EIN TIER"))
        assert rewritten("x.md", text) == expected


def test_words_that_are_markup_stay_within_their_sentence():
    text = r"Er sieht $a_1$, \(b\), H~2~O, ++ctrl+c++, [@a, S. 3], {{ x }} und :+1: für $5 und $6."
    assert prose("x.md", text) == ["Er sieht _, _, _, _, _, _ und | für $5 und $6."]
    assert rewritten("x.md", r"Siehe \(b\)") == r"SIEHE \(b\)"
    assert prose("x.md", "Ein Hund\n{{ name }}\nläuft.") == ["Ein Hund _ läuft."]


@pytest.mark.parametrize(
    "start",
    ["!!! a", "::: a", "/// a", ": a", "~ a", "$a$", "{{ a }}", "a ~b~ <c> &d; {.e}", "==a== ^b^"],
)
def test_what_the_model_writes_is_no_extension(start):
    output = rewritten("x.md", "Hund\n", lambda _: start)
    assert structures.of_markdown(output) == structures.of_markdown("Hund\n")
    assert prose("x.md", output) == [start]
    assert "\\" not in markdown.markdown(output)


def test_in_mdx_braces_and_imports_are_escaped():
    assert rewritten("x.mdx", "Hund", lambda _: "import {a} < b") == r"&#105;mport \{a\} &lt; b"
    assert (
        '"' not in rewritten("x.md", '!!! note "Hund"\n', hostile).removeprefix('!!! note "')[:-2]
    )


def test_links_to_headings_still_resolve():
    text = "[a](#größe) [b](#groe) [c](#der-hund_1)\n\n"
    text += "# Größe\n\nDer `Hund`\n---\n\n# Der Hund\n\n# Nie"
    page = markdown.markdown(rewritten("x.md", text, lambda x: "Neu " + x), extensions=["toc"])
    assert re.findall(r'<a id="(.*?)"', page) == ["größe", "groe", "der-hund_1"]
    assert page.index("der-hund_1", 99) > page.index("</h2>")
    output = rewritten("x.md", (CASES / "pages/anchor.md").read_text("utf-8"), lambda x: "Neu " + x)
    page = markdown.markdown(output, extensions=["toc", "attr_list"])
    assert re.findall(r'href="#(.*?)"', page) == re.findall(r'id="(.*?)"', page) != []


def test_an_image_within_the_page_is_no_long_paragraph():
    text = f"Ein Hund ![Bild](data:image/png;base64,{'Ab+/' * 80_000})"
    assert rewritten("x.md", text) == text.replace("Ein Hund ![Bild", "EIN HUND ![BILD")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "<p>Mit <?php echo $a->b; ?> und <%= c %>, [[ d ]], {{ {e: {f: 1}} }}",
            ["Mit _ und _, _, _"],
        ),
        (
            "<?php if ($a > 1) { ?>Hund{% if a %}Maus{% else %}Ball{% endif %}",
            ["Hund", "Maus", "Ball"],
        ),
        (
            '<a {% if a > b %}class="c"{% endif %} title="Mit {{ "x" }}">Hund</a>',
            ["(Hund)", "Mit _"],
        ),
        ('<html lang="{{ lang }}"><i class="material-icons">close</i> Hund', ["Hund"]),
        (
            '<p lang="en">A dog <span lang="de">Hund</span><p translate="no"><b lang="de">Nie</b>',
            ["Hund"],
        ),
        (
            "<noframes><p>Nie</p></noframes><iframe><p>Nie</p></iframe><title>A <b></title>",
            ["A <b>"],
        ),
        (
            '<script><!-- a("<script></script>"); nie --></script><script/>nie</script>Hund',
            ["Hund"],
        ),
        ('<p style="white-space: pre-line">Hund\nMaus', ["Hund\nMaus"]),
    ],
    ids=range(8),
)
def test_the_prose_of_html(text, expected):
    assert prose("x.html", text) == expected
    assert rewritten("x.html", text, str).replace('"en"', '"de"') == text.replace('"en"', '"de"')


def test_a_form_submits_what_it_did():
    text = '<select><option>Ein "Hund"<option value=a>Maus<option>{{ a }} b</select>'
    expected = text.replace('>Ein "Hund"', ' value="Ein &quot;Hund&quot;">EIN "HUND"').replace(
        "Maus", "MAUS"
    )
    assert rewritten("x.html", text) == expected


def test_a_translated_site_builds_and_a_second_run_touches_only_what_is_new(cli, model, tmp_path):
    site, out = tmp_path / "site", tmp_path / "out"
    (site / "docs/teil").mkdir(parents=True)
    settings = ["site_name: x", "validation: {anchors: warn}", "markdown_extensions: [admonition]"]
    write_lines(site / "mkdocs.yml", settings)
    link = "[Hund](teil/a.md#der-hund) ![Ball](ball.png)"
    write_lines(site / "docs/index.md", [f'!!! note "Katze"\n    {GERMAN[0]}\n', link])
    write_lines(site / "docs/teil/a.md", ["# Der Hund", GERMAN[1]])
    write_lines(site / "docs/robots.txt", ["Disallow: /Hund"])
    write_lines(site / "docs/de.json", ['{"a": "Hund"}'])
    (site / "docs/ball.png").write_bytes(b"\x89PNG\r\n")
    cli("translate", model, site, "-o", out)
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-d", tmp_path / "built"]
    assert not (done := subprocess.run(command, cwd=out, capture_output=True)).returncode, (
        done.stderr
    )
    assert ENGLISH[0] in (tmp_path / "built/index.html").read_text("utf-8")
    assert (out / "docs/robots.txt").read_text() == "Disallow: /Hund\n"

    def times():
        return {x.name: x.stat().st_mtime_ns for x in out.rglob("[!.]*.*")}

    before = times()
    write_lines(site / "docs/b.md", [GERMAN[2]])
    write_lines(site / "docs/de.json", ['{"a": "Hund", "b": "Katze"}'])
    cli("translate", model, site, "-o", out)
    assert {name for name, at in times().items() if at != before.get(name)} == {"b.md", "de.json"}


def test_scripture_is_refused_by_name(translator, tmp_path):
    for name in ("x.usfm", "x.txt"):
        with pytest.raises(nmt.ConfigError, match="scripture"):
            translate_bytes(translator, (CASES / "pages/book.usfm").read_bytes(), name)
