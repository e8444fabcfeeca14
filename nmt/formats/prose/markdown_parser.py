"""markdown-it, with the plug-ins for what documentation sites add to Markdown.

Two rules are our own. One keeps a line that is only markup out of the paragraph beside it. It also
takes the lines of `:::` boxes, whose plug-in would end a box within a block of code, and nest the
lines of mkdocstrings without end. The other lets Markdown go on right after a line of JSX.
"""

import functools
import re
from typing import Any

from markdown_it import MarkdownIt, parser_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.texmath import texmath_plugin

from nmt.formats.prose.html_tokens import TAG

MAX_NESTING = 50

# Lines that are markup, but for a title.
_MARKUP_LINE = re.compile(
    r"""(?: :{3,} \s* (?: \{[^{}]*\} | [\w-]+ ) \[ (?P<bracketed>.*) \] [{\ufde0-\ufde3]*
          | :{3,} \s* (?: \{[^{}]*\} | [\w-]+ ) [ \t]+ (?P<boxed>[^{}]*?) (?: \s*\{.* )?
          | /{3,} \s*+ (?!html|\S*caption) [\w-]+ \s* \| \s* (?P<blocked>.*?)
          | (?P<box> :{3,} | /{3,} ) .*
          | \[! [\w-]+ \] [+-]? [ \t]* (?P<alert>.*?)
          | \*\[ [^\]]+ \] [ ]? : \s* (?P<abbreviation>.*?)
          | \[TOC\] | (?i:\[\[_?toc_?\]\]) | -+8<-+ (?:[ ].*)? | <<<[ ].* | [{\ufde0-\ufde3\s]+
        ) \s*+ $""",
    re.VERBOSE,
)
_LONGEST_MARKUP_LINE = 1000
_MASKS = re.compile(r"[{\ufde0-\ufde3\s]+")
_OPTION = re.compile(r"\s+[\w-]+:(?!\S)|\s*:[\w-]+:(?!\S)|\s+- ")
_SNIPPETS = re.compile(r"-+8<-+\s*")
_MATHS = re.compile(r"(\$\$|\\\[)\s*$|\\begin\{")
_IN_BLOCKS: Any = {"alt": ["paragraph", "reference", "blockquote", "list"]}
_HOLDS_MARKDOWN = re.compile(r"<(?:/?[A-Z]+[a-z]|[^<>]*\smarkdown(?:=|[\s>]))")
_RAW = re.compile(r"<(?:script|style|pre|textarea)\b")
_NOTED = ("newline", "escape", "backticks", "link", "image", "autolink", "html_inline")


@functools.cache
def parser(is_mdx: bool) -> MarkdownIt:
    options = {"maxNesting": MAX_NESTING + 2, "inline_definitions": True}
    md = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    md.use(footnote_plugin, move_to_end=False).use(admon_plugin).use(deflist_plugin)
    md.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    md.use(texmath_plugin, "brackets").use(amsmath_plugin)
    md.block.ruler.before("table", "markup_line", _markup_line, _IN_BLOCKS)
    md.block.ruler.before(
        "html_block", "tag_line", functools.partial(_tag_line, is_mdx), _IN_BLOCKS
    )
    md.disable(["inline", "fragments_join", "text_join", "footnote_ref", "entity"])
    if is_mdx:
        md.disable(["code"])
    md.validateLink = lambda url: True  # type: ignore[method-assign]
    md.normalizeLink = lambda url: url  # type: ignore[method-assign]
    for rule in md.inline.ruler.__rules__:
        if rule.name in _NOTED or rule.name.startswith(("math", "footnote")):
            rule.fn = _noting_its_end(rule.fn)
    # The rules are compiled at their first use, which must not be in two threads at once.
    md.parse("a")
    md.inline.parse("a", md, {}, [])
    return md


def _noting_its_end(rule: parser_inline.RuleFuncInlineType) -> parser_inline.RuleFuncInlineType:
    def noting(state: StateInline, silent: bool) -> bool:
        count, matched = len(state.tokens), rule(state, silent)
        if matched and len(state.tokens) > count:
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noting


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _markup_line(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """Its token has the line's text, and the span of its `title` in that."""
    line = _line(state, first)
    if state.is_code_block(first) or (silent and _MATHS.match(line)):
        return not state.is_code_block(first)  # Maths ends a paragraph, and has its own rule.
    pattern = _MARKUP_LINE if len(line) <= _LONGEST_MARKUP_LINE else _MASKS
    match = pattern.fullmatch(line)
    # A tag that prints a word may well stand alone on a line of a wrapped paragraph.
    if not match or (silent and re.fullmatch("\ufde0\ufde3*", line.strip())):
        return False
    if silent:
        return True
    end = first + 1
    if _SNIPPETS.fullmatch(line):  # The names of files follow, up to another such line.
        while end < limit and not _SNIPPETS.fullmatch(
            _line(state, end - 1) if end > first + 1 else ""
        ):
            end += 1
    while line.startswith((":::", "///")) and end < limit and _is_option(state, first, end):
        end += 1
    token = state.push("markup_line", "", 0)
    token.map, token.content, state.line = [first, end], line, end
    if match.lastgroup not in (None, "box"):
        token.meta["title"] = match.span(str(match.lastgroup))
    return True


def _is_option(state: StateBlock, box: int, number: int) -> bool:
    indent = " " if state.sCount[number] > state.sCount[box] else ""
    is_first = number == box + 1
    return _OPTION.match(indent + _line(state, number)) is not None and not (
        is_first and _line(state, number).startswith("-")
    )


def _tag_line(is_mdx: bool, state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """Tags with nothing else on their lines, if Markdown may follow them with no blank line."""
    at = start = state.bMarks[first] + state.tShift[first]
    while tag := TAG.match(state.src, at, state.eMarks[limit - 1]):
        at = state.skipSpaces(tag.end())
    if at == start or state.is_code_block(first) or state.src[at : at + 1] not in ("\n", ""):
        return False
    if _RAW.search(state.src, start, at) or not (
        is_mdx or _HOLDS_MARKDOWN.search(state.src, start, at)
    ):
        return False
    if not silent:
        state.line = first + 1 + state.src.count("\n", start, at)
        token = state.push("html_block", "", 0)
        token.map = [first, state.line]
        token.content = state.getLines(first, state.line, state.blkIndent, True)
    return True
