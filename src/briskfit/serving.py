"""`briskfit serve`: the predictor over HTTP.

The predictor reads text as a path, so nothing that a request holds reaches it as text: rows go as
dictionaries or numbers, and uploads as files that are named here.
"""

import shutil
import socket
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np

from briskfit import progress
from briskfit.data.schema import Label
from briskfit.errors import Ambiguous, UserError, listing, missing_extra
from briskfit.inference.predictor import Model
from briskfit.inference.request_schema import request_body

try:
    import anyio
    import python_multipart  # noqa: F401 (Starlette reads uploads with it)
    import uvicorn
    from fastapi import FastAPI, HTTPException, Query, Request
    from fastapi.middleware.trustedhost import TrustedHostMiddleware
    from fastapi.responses import JSONResponse, RedirectResponse
    from pydantic import BaseModel, ConfigDict, Field, ValidationError
    from starlette.requests import ClientDisconnect
except ImportError as error:
    raise missing_extra("Serving", "serve") from error

MOST_ROWS = 10_000
_SMALL_BYTES = 4096  # answered in less time than it takes to hand them to a thread
_LOOPBACK = ("127.0.0.1", "localhost")
T = TypeVar("T")


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    rows: list[Any] = Field(max_length=MOST_ROWS)
    threshold: float | None = None


class Answer(BaseModel):
    predictions: list[Label]
    probabilities: list[list[float]] = Field(description="For each row, in the order of `classes`")
    classes: list[Label]
    notes: list[str] = Field(description="Such as a category that training never saw")


def serve(model: Model, host: str, port: int, threshold: float | None, max_mb: float) -> None:
    if not 0 < max_mb < float("inf"):
        raise UserError(f"--max-mb must be a number above 0, not {max_mb:g}.")
    app = make_app(model, threshold, int(max_mb * 1e6))
    if host in _LOOPBACK:  # or a web page could reach it, through a name that it points here
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOOPBACK)
    if not host:
        raise UserError("--host is empty. To listen on every address, give 0.0.0.0.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error}") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        progress.note(f"Serving at {address}/predict, described at {address}/docs")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def make_app(model: Model, threshold: float | None = None, max_bytes: int = 10**7) -> FastAPI:
    """`threshold` holds for the requests that give none of their own."""
    limits = f"A request holds up to {max_bytes:,} bytes and {MOST_ROWS:,} rows."
    app = FastAPI(title="briskfit", description=limits, redoc_url=None)
    usual, one_at_a_time = threshold, anyio.CapacityLimiter(1)
    body_schema = {"requestBody": request_body(model.ensemble.blueprint, MOST_ROWS)}

    async def aside(work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work, limiter=one_at_a_time)

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/predict", response_model=Answer, openapi_extra=body_schema)
    async def predict(
        request: Request,
        threshold: Annotated[
            float | None, Query(description="Give the rarer of two classes from this probability")
        ] = None,
    ) -> JSONResponse:
        threshold, request = usual if threshold is None else threshold, _limited(request, max_bytes)
        if request.headers.get("content-type", "").startswith("multipart/form-data"):
            async with request.form(max_files=MOST_ROWS) as form:
                uploads = [one for _, one in form.multi_items()]
                read = partial(_of_uploads, model, uploads)
                return await aside(partial(_answer, model, read, threshold))
        body = await request.body()
        work = partial(_answer_json, model, body, threshold)
        return work() if len(body) <= _SMALL_BYTES else await aside(work)

    @app.exception_handler(UserError)
    async def refuse(request: Request, error: UserError) -> JSONResponse:
        detail = error.doubt if isinstance(error, Ambiguous) else str(error)
        return JSONResponse({"detail": progress.printable(detail)}, 422)

    @app.exception_handler(ClientDisconnect)
    async def give_up(request: Request, error: ClientDisconnect) -> JSONResponse:
        return JSONResponse({"detail": "The request broke off."}, 400)

    return app


def _limited(request: Request, most: int) -> Request:
    """Refuses a body by its stated length, or one without any as soon as it grows too long."""
    too_large = HTTPException(413, f"The limit for a request is {most:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    received = 0

    async def receive() -> Any:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > most:
            raise too_large
        return message

    return Request(request.scope, receive)


def _answer_json(model: Model, body: bytes, threshold: float | None) -> JSONResponse:
    try:
        question = Question.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "The body"
        wanted = 'Send JSON such as {"rows": [...]}' + ", or uploads" * (not model.schema.columns)
        raise UserError(f"{where}: {first['msg']}. {wanted}.") from error
    read = partial(_of_records if model.schema.columns else _of_numbers, model, question.rows)
    return _answer(model, read, threshold if question.threshold is None else question.threshold)


def _answer(model: Model, read: Callable[[], np.ndarray], threshold: float | None) -> JSONResponse:
    model.check_threshold(threshold)
    with progress.collected() as notes:
        chances = read()
    classes = model.classes
    return JSONResponse(
        {
            "predictions": [classes[at] for at in model.decide(chances, threshold)],
            "probabilities": chances.tolist(),
            "classes": classes,
            "notes": notes,
        }
    )


def _of_records(model: Model, rows: list[Any]) -> np.ndarray:
    """Rows with other keys are read apart, so that a key that one lacks is never a blank."""
    alike: dict[tuple[str, ...], list[int]] = {}
    for at, row in enumerate(rows):
        if not (isinstance(row, dict) and row):
            names = listing(column.name for column in model.schema.columns)
            raise UserError(f"rows.{at} must be an object with these columns: {names}.")
        for name, cell in row.items():
            if isinstance(cell, list | dict):
                raise UserError(f"Column {name} must hold one value, but rows.{at} has several.")
        alike.setdefault(tuple(row), []).append(at)
    chances = np.empty((len(rows), len(model.classes)), np.float32)
    for ats in alike.values():
        chances[ats] = model.predict_proba([rows[at] for at in ats])
    return chances


def _of_numbers(model: Model, rows: list[Any]) -> np.ndarray:
    try:
        array = np.array(rows)
    except ValueError:
        array = np.array(None)
    shape = model.ensemble.blueprint.array_shape or model.schema.picture_shape or ()
    if array.dtype.kind not in "iuf" or array.ndim < 2 or array[0].size != np.prod(shape):
        raise UserError(f"This model takes each row as {' × '.join(map(str, shape))} numbers.")
    return model.predict_proba(array)


def _of_uploads(model: Model, uploads: list[Any]) -> np.ndarray:
    if not model.schema.picture_shape:
        raise UserError('This model takes no pictures. Send JSON such as {"rows": [...]}.')
    if not uploads or any(isinstance(one, str) for one in uploads):
        raise UserError("Each field of the form must be an uploaded picture, and one is needed.")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.upload") for at in range(len(uploads))]
        for path, upload in zip(paths, uploads, strict=True):
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
        try:
            return model.predict_proba(paths)
        except UserError as error:
            message = str(error)
            for path, upload in zip(paths, uploads, strict=True):
                message = message.replace(str(path), upload.filename or "an upload")
            raise UserError(message) from error
