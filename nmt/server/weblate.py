"""What Weblate needs beyond LibreTranslate's protocol: its settings check, and its placeholders."""

import re

from starlette.requests import Request

from nmt.server.parameters import Parameters

# Weblate sends [X7X] for each placeholder. As {X7X}, the model and the memory recognise it.
_SENT, _SHOWN = re.compile(r"\[(X\d+X)\]"), re.compile(r"\{(X\d+X)\}")


def is_asking(request: Request) -> bool:
    """Does this request come from Weblate?"""
    return request.headers.get("user-agent", "").startswith("Weblate")


def is_checking(given: Parameters) -> bool:
    """Is this the request that must succeed before Weblate saves its settings?"""
    return [given.values.get(name) for name in ("q", "source", "target")] == [["test"], "en", "de"]


def with_placeholders(text: str) -> str:
    return _SENT.sub(r"{\1}", text)


def as_sent(translation: str) -> str:
    return _SHOWN.sub(r"[\1]", translation)
