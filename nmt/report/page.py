"""Fills the report's template. Everything that came from a user is escaped."""

from collections import defaultdict
from collections.abc import Sequence

import jinja2
from markupsafe import Markup

from nmt.report.charts import Line, chart, colour
from nmt.report.views import LanguageView, RunView, TranslationView


def _figure(value: object, pattern: str = ",.2f") -> str:
    return format(value, pattern) if isinstance(value, int | float) else "–"


def _curves(views: Sequence[RunView], key: str, title: str) -> list[Markup]:
    lines: list[Line] = [
        (index, [record["epoch"] for record in records], [record[key] for record in records])
        for index, view in enumerate(views)
        if (records := [record for record in view.log if key in record])
    ]
    values = [y for _, _, ys in lines for y in ys]
    return (
        [chart(lines, "epochs", title, max(values) > 5 * min(values) and key != "bleu")]
        if lines
        else []
    )


def render(views: Sequence[RunView]) -> str:
    translators = [view for view in views if isinstance(view, TranslationView)]
    languages = [view for view in views if isinstance(view, LanguageView)]
    by_length: dict[str | None, list[Line]] = defaultdict(list)
    for index, view in enumerate(translators):
        if view.by_length:
            line = (index, list(view.by_length), list(view.by_length.values()))
            by_length[view.baseline].append(line)
    perplexity = ("perplexity", "validation perplexity")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nmt.report", ""), autoescape=True, trim_blocks=True
    )
    environment.filters["figure"] = _figure
    return environment.get_template("page.html").render(
        views=views,
        translators=translators,
        languages=languages,
        comparable=len({view.terms for view in languages}) == 1,
        colour=colour,
        curves=_curves(translators, "bleu", "validation BLEU, greedy")
        + _curves(translators, *perplexity),
        lengths=[chart(lines, "source length", "BLEU") for lines in by_length.values()],
        language_curves=_curves(languages, *perplexity),
    )
