"""Puts the routes together: LibreTranslate's, and those that our page adds. spec.json has all."""

from importlib import resources
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt.server import parameters
from nmt.server.correction_routes import CorrectionRoutes
from nmt.server.document_routes import DocumentRoutes
from nmt.server.registry import ENDINGS
from nmt.server.service import Service
from nmt.server.text_routes import TextRoutes

_TYPING_MILLISECONDS = 120
_KINDS = {"html": "text/html", "js": "text/javascript", "css": "text/css"}


def application(service: Service) -> Starlette:
    registry, files = service.registry, resources.files("nmt.server")
    languages = list(map(registry.describe_language, registry.languages))
    responses: dict[str, Response] = {
        "/languages": JSONResponse(languages),
        "/frontend/settings": JSONResponse(_settings(service)),
        "/spec": Response(files.joinpath("spec.json").read_bytes(), media_type="application/json"),
    }
    for file in files.joinpath("page").iterdir():
        if kind := _KINDS.get(file.name.rpartition(".")[2]):
            path = "/" + file.name.removesuffix("index.html")
            responses[path] = Response(file.read_bytes(), media_type=kind)

    async def list_languages(request: Request) -> list[dict[str, Any]]:
        """libretranslatepy 2.1.1 asks with a POST, and so does the page, to try its key."""
        await service.admitted(request)
        return languages

    async def health(_: Request) -> Response:
        is_ok = service.is_healthy
        return JSONResponse({"status": "ok" if is_ok else "failing"}, 200 if is_ok else 503)

    routes = [
        *TextRoutes(service).routes(),
        *CorrectionRoutes(service).routes(),
        *DocumentRoutes(service).routes(),
        service.route("/languages", list_languages),
        Route("/health", health),
        *(_fixed(path, response) for path, response in responses.items()),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route})
    app.router.redirect_slashes = False
    return app


def _settings(service: Service) -> dict[str, Any]:
    registry = service.registry
    first = next(iter(registry.served.values()))
    source, target = map(registry.describe_language, (first.source, first.target))
    return {
        "charLimit": parameters.MOST_CHARACTERS,
        "frontendTimeout": _TYPING_MILLISECONDS,
        "apiKeys": service.needs_key,
        "keyRequired": service.needs_key,
        "suggestions": service.learns,
        "filesTranslation": True,
        "supportedFilesFormat": ENDINGS,
        "language": {
            "source": {"code": source["code"], "name": source["name"]},
            "target": {"code": target["code"], "name": target["name"]},
        },
        "fileLimit": parameters.MOST_UPLOADED,
        "rightToLeft": registry.right_to_left(),
        "models": [entry.describe() for entry in registry.served.values()],
    }


def _fixed(path: str, response: Response) -> Route:
    async def answer(_: Request) -> Response:
        return Response(response.body, media_type=response.media_type)

    return Route(path, answer)


async def _no_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    cause = f"{error.detail}. /spec lists the routes and their methods."
    return JSONResponse({"error": cause}, error.status_code, error.headers)
