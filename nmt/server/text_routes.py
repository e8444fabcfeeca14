"""The routes that translate text and detect its language."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.routing import Route

from nmt.datatypes import Translation
from nmt.server import weblate
from nmt.server.parameters import Parameters, Refusal
from nmt.server.queues import Batcher, unless_gone
from nmt.server.served_direction import ServedDirection, details_of
from nmt.server.service import Service

_MOST_ALTERNATIVES = 10
# A request is short if its characters, times the translations wanted of each text, are this few.
_SHORT = 2000


class _Wanted(NamedTuple):
    """What a request asks of each text. Requests that ask the same are translated together."""

    entry: ServedDirection | None
    is_html: bool
    alternatives: int
    details: bool
    sentences: bool


class TextRoutes:
    def __init__(self, service: Service) -> None:
        self._service, self._together = service, Batcher(_answers, threads=2)

    def routes(self) -> list[Route]:
        route = self._service.route
        return [route("/translate", self._translate), route("/detect", self._detect)]

    async def _translate(self, request: Request) -> dict[str, Any]:
        given = await self._service.admitted(request)
        texts = given.texts("q")
        if not weblate.is_asking(request):
            columns = await self._columns(request, given, texts)
        elif weblate.is_checking(given) and ("en", "de") not in self._service.registry.served:
            columns = {"translatedText": texts}
        else:
            columns = await self._columns(
                request, given, list(map(weblate.with_placeholders, texts))
            )
            columns["translatedText"] = list(map(weblate.as_sent, columns["translatedText"]))
        is_list = isinstance(given.values["q"], list)
        return {name: column if is_list else column[0] for name, column in columns.items()}

    async def _columns(
        self, request: Request, given: Parameters, texts: list[str]
    ) -> dict[str, list[Any]]:
        """The answer as columns: each of its keys, with a value for each text."""
        service, kind = self._service, given.word("format", "text")
        (served, detects), alternatives = (
            service.served(given),
            given.count("alternatives", _MOST_ALTERNATIVES),
        )
        if kind not in ("text", "html"):
            raise Refusal(400, "format must be text or html.")
        is_text = kind == "text"
        asked = (is_text and given.is_on(name) for name in ("details", "sentences"))
        wanted = _Wanted(served[0], not is_text, alternatives, *asked)
        is_short = sum(len(text) + 1 for text in texts) * (1 + alternatives) <= _SHORT
        queue = service.short if is_short else service.long
        chosen: list[ServedDirection | None] = [served[0]] * len(texts)
        columns: dict[str, list[Any]] = {}
        if detects:
            prose = texts if is_text else [re.sub("<[^<>]*>", " ", text) for text in texts]
            found = await queue.run(lambda: [service.registry.choose(served, x) for x in prose])
            chosen = [entry for entry, _, _ in found]
            columns["detectedLanguage"] = [_detected(*detected) for _, *detected in found]
        answers: dict[int, dict[str, Any]] = {}
        for entry in dict.fromkeys(chosen):
            rows = [row for row, own in enumerate(chosen) if own is entry]
            job = wanted._replace(entry=entry), [texts[row] for row in rows]
            if is_short and is_text:
                own = await self._together.run(*job)
            else:
                own = await unless_gone(request, queue.run(_answers, *job))
            answers |= zip(rows, own, strict=True)
        service.is_healthy |= bool(answers)
        names = {"translatedText": True} | {x: getattr(wanted, x) for x in _Wanted._fields[2:]}
        return columns | {
            x: [answers[row][x] for row in range(len(texts))] for x in names if names[x]
        }

    async def _detect(self, request: Request) -> list[dict[str, Any]]:
        text = " ".join((await self._service.admitted(request)).texts("q"))
        best, *others = await self._service.short.run(self._service.registry.detect, text)
        return [_detected(*x) for x in (best, *(x for x in others if x[1] >= 0.01))]


def _answers(wanted: _Wanted, texts: Sequence[str]) -> list[dict[str, Any]]:
    """With no entry, the texts are in no language that is translated into the target."""
    entry = wanted.entry
    if entry is None:
        details = details_of(Translation("", origin="copied", confidence=0)) | {"unchanged": True}
        rest = ({"sentences": [{"source": x, "text": x, "after": ""} | details]} for x in texts)
        same = {"alternatives": [], "details": details}
        return [{"translatedText": x} | same | own for x, own in zip(texts, rest, strict=True)]
    if wanted.is_html:
        return [{"translatedText": entry.translate_html(x), "alternatives": []} for x in texts]
    if wanted.sentences:
        return [
            {
                "translatedText": "".join(x["text"] + x["after"] for x in own),
                "sentences": own,
                "alternatives": [],
                "details": min(own, key=lambda x: x["confidence"]),
            }
            for own in entry.by_sentence(texts)
        ]
    return [
        {
            "translatedText": best.text,
            "alternatives": [x.text for x in others],
            "details": wanted.details and details_of(best),
        }
        for best, *others in entry.translate(texts, 1 + wanted.alternatives, wanted.details)
    ]


def _detected(language: Any, chance: Any) -> dict[str, Any]:
    return {"confidence": round(100 * chance, 1), "language": language}
