"""Two habits of Weblate's that the protocol doesn't tell of."""

import re

from starlette.requests import Request

from nmt.server.parameters import Parameters

# It sends [X7X] in place of each placeholder. In braces, the model and the memory know it for one.
_SENT, _SHOWN = re.compile(r"\[(X\d+X)\]"), re.compile(r"\{(X\d+X)\}")


def is_asking(request: Request) -> bool:
    return request.headers.get("user-agent", "").startswith("Weblate")


def is_checking(given: Parameters) -> bool:
    """It saves no settings until this gets an answer, whatever languages the server has."""
    return [given.values.get(name) for name in ("q", "source", "target")] == [["test"], "en", "de"]


def with_placeholders(text: str) -> str:
    return _SENT.sub(r"{\1}", text)


def as_sent(translation: str) -> str:
    return _SHOWN.sub(r"[\1]", translation)
