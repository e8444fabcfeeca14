"""All of a file but its prose, as the programs that use such files read it."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import html5lib
import markdown
from lxml import etree

ROOT = Path(__file__).parents[1]
_OWN = "abbr admonition attr_list def_list footnotes md_in_html meta tables"
_MORE = (
    "arithmatex caret details emoji keys mark superfences tabbed tasklist tilde blocks.admonition"
)
_EXTENSIONS = [*_OWN.split(), *(f"pymdownx.{x}" for x in f"{_MORE} blocks.tab".split())]
_PROSE = {"alt", "title", "label", "placeholder", "aria-label", "content", "id", "for", "value"}
_SAME = {"s": "del"}
_BLOCKS = re.compile(r"p|h\d|div|[oud]l|li|d[dt]|table|t[rdh]|pre|details|summary|blockquote")


def of_markdown(text):
    """By Python-Markdown: the blocks in order, and all elements with their attributes and code."""
    page = html5lib.parse(
        markdown.markdown(text, extensions=_EXTENSIONS), namespaceHTMLElements=False
    )
    blocks, elements = [], []
    for x in page.iter():
        attributes = sorted(item for item in x.items() if item[0] not in _PROSE)
        is_code = x.tag in ("code", "kbd", "script") or "arithmatex" in x.get("class", "")
        # An anchor may be added to a heading, and an abbreviation translated.
        if isinstance(x.tag, str) and x.tag != "abbr" and (x.tag != "a" or attributes):
            code = " ".join("".join(x.itertext()).split()) if is_code else ""
            elements.append(repr((_SAME.get(x.tag, x.tag), attributes, code)))
            blocks += [x.tag] if _BLOCKS.fullmatch(x.tag) else []
    return [" ".join(blocks), *sorted(elements)]


def of_mdx(paths):
    """By the MDX compiler, from build/mdx. None for a file that it refuses."""
    script = ROOT / "tests/integration/mdx_structure.mjs"
    command = ["node", script, *(path.absolute() for path in paths)]
    output = subprocess.run(command, cwd=ROOT / "build/mdx", capture_output=True, check=True).stdout
    return list(map(json.loads, output.splitlines()))


def placeholders(text):
    return sorted(re.findall(r"\{\{[^{}]*\}\}|\{\w+\}|%(?:\d+\$)?[sd]|\$\w+\$?|</?\w+>|\|", text))


def of_json(value, path=""):
    if isinstance(value, str):
        return [repr((path, placeholders(value)))]
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else None
    )
    return (
        [repr((path, value))]
        if items is None
        else [x for k, v in items for x in of_json(v, f"{path}.{k}")]
    )


def of_android(path):
    """None if aapt2 refuses it."""
    with tempfile.TemporaryDirectory() as scratch:
        (copy := Path(scratch, "values/strings.xml")).parent.mkdir()
        copy.write_bytes(path.read_bytes())
        if subprocess.run(
            ["aapt2", "compile", copy, "-o", scratch], capture_output=True
        ).returncode:
            return None
    strings = etree.parse(path).iter("string", "item")
    return [repr((x.get("name"), placeholders("".join(x.itertext())))) for x in strings]
