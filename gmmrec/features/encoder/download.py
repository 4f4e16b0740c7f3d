"""Fetching byte ranges of a file on the Hugging Face hub, so that an interrupted download goes on where it stopped."""

import errno
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status
from tqdm import tqdm

from gmmrec.features.encoder.tensors import Span
from gmmrec.runtime.progress import bars_are_shown

_LONGEST_TIMEOUT = 86400  # Seconds.
_ATTEMPTS = 3  # In a row, with no byte gained.


class DiskError(Exception):
    """Tells a fault of the disk from one of the network, which may be an OSError as well."""


def fetch_small(repository: str, file: str, revision: str | None) -> Path:
    """A whole file, through the hub's own cache."""
    _cap_timeouts()
    return Path(hf_hub_download(repository, file, revision=revision))


def _cap_timeouts() -> None:
    """The hub's client takes them from the environment alone, and its HTTP library fails on one of over 24 days."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _LONGEST_TIMEOUT)


class RemoteFile:
    def __init__(self, repository: str, file: str, commit: str) -> None:
        self._url = hf_hub_url(repository, file, revision=commit)
        _cap_timeouts()
        facts = get_hf_file_metadata(self._url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        self.size, self._tag = facts.size or 0, facts.etag or ""

    @property
    def sha256(self) -> str:
        """The hub tags a large file with it."""
        if not re.fullmatch(r"[0-9a-f]{64}", self._tag):
            raise ConnectionError("the server gives no SHA-256 to check it by")
        return self._tag

    def read(self, span: Span) -> bytes:
        return b"".join(self._blocks(span))

    def copy(self, header: bytes, spans: Sequence[Span], part: Path) -> None:
        """Completes `part` to be the header and then the spans. Whoever uses it must check it."""
        total = len(header) + sum(last - first for first, last in spans)
        try:
            with part.open("ab") as file:
                if not len(header) <= file.tell() <= total:
                    file.truncate(file.seek(0))
                    file.write(header)
                if shutil.disk_usage(part.parent).free < total - file.tell():
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                failure = self._append(file, len(header), spans, total)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise DiskError(f"its {total / 1e6:.0f} MB cannot be written to {part.parent}: {error.strerror}") from None
        if failure:
            raise failure

    def _append(self, file: BinaryIO, start: int, spans: Sequence[Span], total: int) -> Exception | None:
        """Raises the disk's errors, and returns the network's."""
        hidden = not bars_are_shown()
        with tqdm(None, "encoder", total, False, initial=file.tell(), unit="B", unit_scale=True, disable=hidden) as bar:
            for first, last in spans:
                for block in self._persistently((first + file.tell() - start, last)):
                    if isinstance(block, Exception):
                        return block
                    bar.update(file.write(block))
                start += last - first
        return None

    def _persistently(self, span: Span) -> Iterator[bytes | Exception]:
        (place, last), failures = span, 0
        while place < last:
            try:
                for block in self._blocks((place, last)):
                    place, failures = place + len(block), 0
                    yield block
            except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it uses.
                if (failures := failures + 1) == _ATTEMPTS:
                    yield error
                    return

    def _blocks(self, span: Span) -> Iterator[bytes]:
        first, last = span
        headers = build_hf_headers() | {"Range": f"bytes={first}-{last - 1}", "Accept-Encoding": "identity"}
        with get_session().stream(
            "GET", self._url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
        ) as reply:
            hf_raise_for_status(reply)
            if first and not reply.headers.get("Content-Range", "").startswith(f"bytes {first}-"):
                raise ConnectionError("the server does not serve byte ranges")
            for block in reply.iter_bytes():
                yield block[: last - first]
                if (first := first + len(block)) >= last:
                    return
        raise ConnectionError("the connection closed early")
