"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI

from app.api.context import authenticate, refuse_unknown_query
from app.api.http.problems import explain_errors
from app.api.http.proxies import keep_waits_alive, redirect_by_path
from app.api.http.watching import Watcher
from app.api.openapi import ERRORS, complete_document
from app.api.routes import (
    access,
    batches,
    checks,
    files,
    jobs,
    kinds,
    matrices,
    metrics,
    plots,
    pool,
    references,
    repairs,
    results,
    session,
    submissions,
    surveys,
    uploads,
    webhooks,
)
from app.dashboard import add_dashboard
from workers import __version__
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.webhooks.sender import Sender
from workers.runtime.webhooks.ssrf import Guard


def create_app(lifecycle: Lifecycle, watcher: Watcher) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with watcher.listening():
            async with Sender(lifecycle.store, Guard(lifecycle.settings.webhook_allow)).running():
                yield

    app = FastAPI(
        title="seqwarp",
        summary="GPU sequence jobs",
        version=__version__,
        lifespan=lifespan,
        responses=ERRORS,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.lifecycle, app.state.watcher = lifecycle, watcher
    work = submissions, checks, jobs, results, plots, batches, repairs, surveys
    for module in (*work, files, references, uploads, webhooks, access):
        app.include_router(module.router, dependencies=[Depends(authenticate), Depends(refuse_unknown_query)])
    app.include_router(session.router, dependencies=[Depends(refuse_unknown_query)])
    app.include_router(kinds.router)
    app.include_router(matrices.router)
    app.include_router(pool.router)
    app.include_router(metrics.router)
    app.add_middleware(uploads.speak_tus)
    add_dashboard(app)
    explain_errors(app)
    app.add_middleware(keep_waits_alive)
    app.add_middleware(redirect_by_path)
    complete_document(app)
    return app
