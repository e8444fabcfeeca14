"""The review file as one page to read. It needs nothing else, and runs no script."""

from collections.abc import Sequence
from html import escape

from nmt.formats import inline_codes
from nmt.formats.review.rows import ReviewRow, tags_of

MARK = '<meta name="generator" content="nmt review">'
_HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{MARK}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Review</title>
<style>
body {{ font: 1rem/1.5 system-ui, sans-serif; max-width: 64rem; margin: auto; padding: 1rem; }}
article {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(15rem, 1fr));
  gap: 0 1.5rem; border-inline-start: 3px solid #3a8f5a; margin: 1rem 0; padding: 0 .8rem;
  overflow-wrap: anywhere; }}
article.check {{ border-color: #d08a1a; }}
p {{ margin: .15rem 0; white-space: pre-wrap; }}
small {{ grid-column: 1 / -1; opacity: .75; }}
code {{ font-size: .8em; background: #8883; border-radius: .2em; }}
</style>
"""


def written(rows: Sequence[ReviewRow]) -> bytes:
    parts = [_HEAD, "<h1>Review</h1>\n"]
    for is_doubtful, title in ((True, "To check"), (False, "Approved or confident")):
        own = [row for row in rows if row.translation.low_confidence == is_doubtful]
        parts += [f"<h2>{title}: {len(own):,}</h2>\n", *map(_article, own)]
    return "".join(parts).encode(errors="backslashreplace")


def _article(row: ReviewRow) -> str:
    translation, tags = row.translation, tags_of(row.source)

    def paragraph(text: str, language: str | None) -> str:
        shown = {x: (row.markup or {}).get(x, tag)[:60] for x, tag in tags.items()}
        parts = enumerate(inline_codes.split(text))
        inner = "".join(
            f"<code>{escape(shown.get(x, ''))}</code>" if i % 2 else escape(x) for i, x in parts
        )
        return f'<p dir="auto" lang="{escape(language or "")}">{inner}</p>'

    about = " · ".join(
        filter(None, [row.place, row.context, translation.origin, f"confidence {row.confidence}"])
    )
    sides = paragraph(row.source, row.direction.source) + paragraph(
        translation.text, row.direction.target
    )
    if match := translation.nearest:
        source, target = (f"<bdi>{escape(text)}</bdi>" for text in row.nearest)
        sides += f"<small>Nearest approved, {match.similarity}%: {source} → {target}</small>"
    kind = ' class="check"' if translation.low_confidence else ""
    return f"<article{kind}><small>{escape(about)}</small>{sides}</article>\n"
