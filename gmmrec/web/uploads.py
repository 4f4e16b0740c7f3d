"""Receiving audio, as a request's body or as the one file of a form, into memory and within a limit."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from gmmrec.audio.sources import Encoded

UNNAMED = "-"  # The id that `predict` gives to standard input.
LONGEST_NAME = 1024
STALL_SECONDS = 30.0


class _FormInMemory(MultiPartParser):
    spool_max_size = 0  # Never moved to the disk.


async def receive_upload(request: Request, name: str | None, max_bytes: int) -> Encoded:
    """The name only labels the answer. Raises HTTPException."""
    async with contextlib.aclosing(_chunks(request, max_bytes)) as chunks:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            data, filename = await _form_file(request, chunks)
        else:
            data, filename = b"".join([chunk async for chunk in chunks]), None
    name = name or filename or UNNAMED
    if len(name) > LONGEST_NAME:
        raise HTTPException(400, f"the id or file name is longer than {LONGEST_NAME} characters")
    return Encoded(data, name)


def require_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise HTTPException(413, f"the upload is larger than the limit of {max_bytes / 1e6:g} MB")


async def _chunks(request: Request, max_bytes: int) -> AsyncGenerator[bytes]:
    size = 0
    async with contextlib.aclosing(request.stream()) as stream:
        try:
            while True:
                async with asyncio.timeout(STALL_SECONDS):
                    chunk = await anext(stream, None)
                if chunk is None:
                    return
                size += len(chunk)
                require_size(size, max_bytes)
                yield chunk
        except TimeoutError:
            raise HTTPException(408, f"nothing of the upload arrived for {STALL_SECONDS:g} s") from None
        except ClientDisconnect:
            raise HTTPException(400, "the upload was broken off") from None


async def _form_file(request: Request, chunks: AsyncGenerator[bytes]) -> tuple[bytes, str | None]:
    advice = "send one file, as with curl -F audio=@voice.wav, or the audio alone as the body"
    try:
        form = await _FormInMemory(request.headers, chunks, max_files=1, max_fields=20).parse()
    except MultiPartException as error:
        raise HTTPException(400, f"the form cannot be read ({error.message.rstrip('.')}): {advice}") from None
    try:
        for _, value in form.multi_items():
            if isinstance(value, UploadFile):
                return await value.read(), value.filename
    finally:
        await form.close()
    raise HTTPException(400, f"the form holds no file: {advice}")
