"""Fills the report's template. Everything that came from a user is escaped."""

from collections import defaultdict
from collections.abc import Sequence

import jinja2
import numpy as np
from markupsafe import Markup

from nmt.report.charts import Line, chart, colour
from nmt.report.views import LanguageView, RunView, TranslationView

# A curve over updates is drawn with at most so many points, each the mean of its updates.
_MOST_POINTS = 200


def _figure(value: object, pattern: str = ",.2f") -> str:
    return format(value, pattern) if isinstance(value, int | float) else "–"


def _validation_curves(views: Sequence[RunView], key: str, title: str) -> list[Markup]:
    """One chart of a key of the runs' logs, or none if no log has it."""
    lines: list[Line] = [
        (index, [record["epoch"] for record in records], [record[key] for record in records])
        for index, view in enumerate(views)
        if (records := [record for record in view.log if key in record])
    ]
    values = [y for _, _, ys in lines for y in ys]
    if not values:
        return []
    return [chart(lines, "epochs", title, log=key != "bleu" and max(values) > 5 * min(values))]


def _update_curves(views: Sequence[RunView]) -> list[Markup]:
    """Charts of each update's training loss and gradient norm."""
    charts = []
    for key, title in (("loss", "training loss"), ("gradient_norm", "gradient norm")):
        lines: list[Line] = []
        for index, view in enumerate(views):
            points = np.array([(record["step"], record[key]) for record in view.updates], float)
            if len(points):
                parts = np.array_split(points, min(len(points), _MOST_POINTS))
                steps, values = np.array([part.mean(0) for part in parts]).T.tolist()
                lines.append((index, steps, values))
        if lines:
            charts.append(chart(lines, "updates", title, markers=False))
    return charts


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
        same_sets=len({view.test_set for view in translators if view.scores}) < 2,
        comparable=len({view.vocabulary_key for view in languages}) == 1,
        colour=colour,
        curves=_validation_curves(translators, "bleu", "greedy validation BLEU")
        + _validation_curves(translators, *perplexity)
        + _update_curves(translators),
        lengths=[chart(lines, "source length", "BLEU") for lines in by_length.values()],
        language_curves=_validation_curves(languages, *perplexity) + _update_curves(languages),
    )
