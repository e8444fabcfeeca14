"""A request's parameters, from its query string and from a body of JSON, a form or an upload."""

import asyncio
import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

MOST_CHARACTERS = 100_000
MOST_TEXTS = 2000
MOST_BYTES = 2_000_000
MOST_UPLOADED = 20_000_000
_SECONDS_TO_SEND = 60
_LONGEST_WORD = 40


class Refusal(Exception):
    """Ends a request with this status, and `cause` as its error message."""

    def __init__(self, status: int, cause: str) -> None:
        self.status, self.cause = status, cause

    def response(self) -> JSONResponse:
        headers = {"retry-after": "1"} if self.status == 429 else None
        return JSONResponse({"error": self.cause}, self.status, headers)


class Upload(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class Parameters:
    values: dict[str, Any]

    @classmethod
    async def of(cls, request: Request, most_bytes: int = MOST_BYTES) -> Self:
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        body = _bounded(request, most_bytes)
        try:
            async with asyncio.timeout(_SECONDS_TO_SEND):
                if kind == "multipart/form-data":
                    values = await _multipart(request, body)
                else:
                    data = b"".join([chunk async for chunk in body])
                    is_json = kind.endswith("json") or data.startswith(b"{")
                    values = _json(data) if data and is_json else _form(data)
        except (TimeoutError, ClientDisconnect):
            raise Refusal(400, f"The body did not come within {_SECONDS_TO_SEND} s.") from None
        return cls(_form(request.scope["query_string"]) | values)

    def text(self, name: str, default: str | None = None) -> str:
        is_defaulted = default is not None and self.values.get(name) is None
        return _checked(name, [default if is_defaulted else self._required(name)])[0]

    def texts(
        self, name: str, characters: int = MOST_CHARACTERS, most: int = MOST_TEXTS
    ) -> list[str]:
        """One text or a list of them."""
        value = self._required(name)
        return _checked(name, value if isinstance(value, list) else [value], characters, most)

    def numbers(self, name: str, below: int, most: int) -> list[int]:
        values = self._required(name)
        is_list = isinstance(values, list) and len(values) <= most
        if not (is_list and all(type(x) is int and 0 <= x < below for x in values)):
            raise Refusal(400, f"{name} must list at most {most:,} numbers, each below {below:,}.")
        return list(values)

    def word(self, name: str, default: str | None = None) -> str:
        """A short parameter, such as a language's code."""
        value = self.values.get(name) or default
        if not (isinstance(value, str) and value.isprintable() and len(value) <= _LONGEST_WORD):
            raise Refusal(
                400, f"{name} is missing, or is not a short text such as a language's code."
            )
        return value

    def count(self, name: str, most: int) -> int:
        value = str(self.values.get(name) or 0)
        if not (value.isascii() and value.isdecimal() and len(value) < 12 and int(value) <= most):
            raise Refusal(400, f"{name} must be a whole number from 0 to {most}.")
        return int(value)

    def is_on(self, name: str) -> bool:
        return self.values.get(name) in (True, "true", "1")

    def upload(self, name: str) -> Upload:
        if not isinstance(value := self._required(name), Upload):
            raise Refusal(400, f"{name} must be a file, sent as multipart/form-data.")
        return value

    def _required(self, name: str) -> Any:
        if self.values.get(name) is None:
            raise Refusal(400, f"The parameter {name} is missing.")
        return self.values[name]


def _checked(
    name: str, texts: list[Any], characters: int = MOST_CHARACTERS, most: int = MOST_TEXTS
) -> list[str]:
    if not all(isinstance(text, str) for text in texts):
        raise Refusal(400, f"{name} must be text.")
    if len(texts) > most or sum(map(len, texts)) > characters:
        limits = f"{characters:,} characters or {most:,} texts"
        raise Refusal(400, f"{name} is over the limit of {limits}. Send less, or send a file.")
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise Refusal(400, f"{name} is not valid Unicode.") from None
    return texts


async def _bounded(request: Request, most: int) -> AsyncGenerator[bytes, None]:
    """The body's chunks, up to a limit. A declared length is checked before any is read."""
    refusal = Refusal(400, f"The request is over the limit of {most // 1_000_000} MB.")
    if int(request.headers.get("content-length", "0")) > most:
        raise refusal
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most:
            raise refusal
        yield chunk


def _json(data: bytes) -> dict[str, Any]:
    try:
        values = json.loads(data)
    except (ValueError, RecursionError):
        raise Refusal(400, "The body is not valid JSON in UTF-8.") from None
    if not isinstance(values, dict):
        raise Refusal(400, "The body must be a JSON object of parameters.")
    return values


def _form(data: bytes) -> dict[str, Any]:
    """The fields of a query string or a form. A name that occurs more than once gets a list."""
    try:
        fields = parse_qsl(data.decode(), True, errors="strict", max_num_fields=MOST_TEXTS + 20)
    except ValueError:
        raise Refusal(400, "The parameters are not UTF-8, or are too many.") from None
    return _gathered(fields)


def _gathered(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for name, value in fields:
        values.setdefault(name, []).append(value)
    return {name: items if len(items) > 1 else items[0] for name, items in values.items()}


async def _multipart(request: Request, body: AsyncGenerator[bytes, None]) -> dict[str, Any]:
    parser = MultiPartParser(request.headers, body, max_files=1)
    parser.spool_max_size = MOST_UPLOADED  # Users' files never reach the disk.
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise Refusal(400, f"The form cannot be read: {error}") from None
    fields: list[tuple[str, Any]] = []
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):
            fields.append((name, Upload(value.filename or "", await value.read())))
        else:
            fields.append((name, value))
    await form.close()
    return _gathered(fields)
