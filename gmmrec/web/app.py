"""The routes of the HTTP API and of the page, and their OpenAPI description."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

import gmmrec
from gmmrec.audio.reading import RecordingTooLong
from gmmrec.audio.sources import Encoded
from gmmrec.errors import GmmrecError
from gmmrec.inference.prediction import Prediction
from gmmrec.inference.segmentation import Segment
from gmmrec.web.service import Limits, Service
from gmmrec.web.uploads import receive_upload, require_size

STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}

Name = Annotated[
    str | None, Query(alias="id", description="Labels the answer; never opened. By default the file's name, or `-`.")
]
# Taken as text, so that a wrong age is refused in the same form as all else.
Speakers = Annotated[str | None, Query(description="A number or auto: gives turns by person.")]
Ages = Annotated[
    list[str] | None, Query(description="An age in years: how likely is it that the speaker has reached it?")
]


@dataclass(frozen=True)
class Refusal:
    """Why a request was not served. `id` is there once the upload has been received."""

    status: Literal["error"]
    message: str
    id: str | None = None


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]
    version: str


@dataclass(frozen=True)
class ServedModel:
    name: str
    system: str
    task: str
    labels: list[str]
    meanings: list[str]  # Each label in words; empty where its name says all.
    gives: list[Literal["label", "gender", "age"]]
    limits: Limits


_BINARY = {"type": "string", "format": "binary"}
_TAKES_AUDIO: dict[str, Any] = {
    "responses": {
        status: {"model": Refusal, "description": description}
        for status, description in {
            400: "The request is malformed, such as a form without exactly one file.",
            403: "It came from another site, or for another host name.",
            408: "The upload stalled.",
            413: "The upload is too large, or the recording too long. `/model` gives the limits.",
            422: "The audio cannot be read, or the model cannot do this.",
        }.items()
    },
    "openapi_extra": {
        "requestBody": {
            "required": True,
            "description": "An audio file in any format that `gmmrec predict` reads.",
            "content": {
                "application/octet-stream": {"schema": _BINARY},
                "multipart/form-data": {
                    "schema": {"type": "object", "properties": {"audio": _BINARY}, "required": ["audio"]}
                },
            },
        }
    },
}


def create_app(service: Service, workers: Executor, uploads_at_once: int) -> FastAPI:
    """Further uploads wait unread, which bounds memory."""
    app = FastAPI(
        title="gmmrec",
        version=gmmrec.__version__,
        summary="A speaker's gender and age from speech.",
        docs_url=None,  # FastAPI's own pages load scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
        telemetry=_NO_TELEMETRY,
        generate_unique_id_function=lambda route: route.name,
    )
    places = asyncio.Semaphore(uploads_at_once)

    async def answer(job: Callable[[Encoded], Any], request: Request, name: str | None) -> Response:
        require_size(int(request.headers.get("content-length", 0)), service.limits.bytes)
        async with places:
            upload = await receive_upload(request, name, service.limits.bytes)
            return await asyncio.get_running_loop().run_in_executor(workers, _respond, job, upload)

    @app.post("/predict", response_model=Prediction, **_TAKES_AUDIO)
    async def predict(request: Request, name: Name = None, at_least: Ages = None) -> Response:
        """The line that `gmmrec predict --format jsonl` prints. `no_speech` and `too_short` are answers too.

        A recording of several people, or a call with one on each channel, has the status `several_speakers`, and their
        lines in `speakers`.
        """
        return await answer(partial(service.predict, at_least=at_least or ()), request, name)

    @app.post("/segment", response_model=list[Segment], **_TAKES_AUDIO)
    async def segment(request: Request, name: Name = None, speakers: Speakers = None) -> Response:
        """Who speaks when: the lines that `gmmrec segment --format jsonl` prints, as a list."""
        return await answer(partial(service.segment, speakers=speakers), request, name)

    @app.get("/model")
    async def model() -> ServedModel:
        """What the model answers, and the limits on an upload."""
        return ServedModel(**service.describe())

    @app.get("/health")
    async def health() -> Health:
        """Answers once the model is loaded and warm."""
        return Health("ok", gmmrec.__version__)

    @app.post("/page/analysis", include_in_schema=False)
    async def analysis(request: Request, name: Name = None) -> Response:
        return await answer(service.analyse, request, name)

    @app.post("/page/wav", include_in_schema=False)
    async def wav(request: Request, name: Name = None) -> Response:
        return await answer(service.as_wav, request, name)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        return JSONResponse({"status": "error", "message": error.detail}, error.status_code, error.headers)

    for file in STATIC.iterdir():
        if file.suffix in _MEDIA_TYPES:
            _serve_file(app, "/" if file.name == "index.html" else f"/{file.name}", file)
    return app


def _respond(job: Callable[[Encoded], Any], upload: Encoded) -> Response:
    """Errors end here, in the worker: passed through a future, their tracebacks would keep the upload alive."""
    try:
        result = job(upload)
    except GmmrecError as error:
        refusal = {"id": upload.name, "status": "error", "message": str(error)}
        return JSONResponse(refusal, 413 if isinstance(error, RecordingTooLong) else 422)
    return Response(result, media_type="audio/wav") if isinstance(result, bytes) else JSONResponse(result)


def _serve_file(app: FastAPI, path: str, file: Path) -> None:
    """Read now, so that no request ever leads to the file system."""
    content = file.read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    app.add_route(path, send, include_in_schema=False)
