"""The dashboard and the API reference: static files, whose scripts call the public API."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    # Trusted types make the browser refuse innerHTML, so that text cannot become markup by mistake.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # so that an upgrade leaves no browser with a mix of old and new modules
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def add_dashboard(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def dashboard() -> Response:
        return FileResponse(_STATIC / "index.html", headers=_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        return FileResponse(_STATIC / "docs.html", headers=_HEADERS)

    app.mount("/static", _Assets(directory=_STATIC))
