"""A tree of JSON values and arrays in one zip file. Nothing in it is pickled or executed."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from gmmrec.runtime.storage.files import replacing

HEADER = "header.json"
MAX_BYTES = 2 << 30
MAX_HEADER_BYTES = 128 << 20
# What reading a damaged archive, or building records from it, can raise.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError, LookupError, RuntimeError, MemoryError)


def write_archive(path: Path, tree: Any, durable: bool = True) -> None:
    """The same tree always gives the same bytes: members carry no date."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = f"{len(arrays)}.npy"
        arrays[name] = array
        return {"$array": name}

    header = json.dumps(tree, default=set_aside, indent=1)
    with replacing(path, durable) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), header)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.require(array, requirements="C"), allow_pickle=False)


def read_archive(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        unread = {member.filename: member for member in archive.infolist()}
        if HEADER not in unread:
            raise ValueError(f"it has no {HEADER}")
        if sum(member.file_size for member in unread.values()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GB")
        if unread[HEADER].file_size > MAX_HEADER_BYTES:
            raise ValueError(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MB")

        def fetch(node: dict[str, Any]) -> Any:
            if "$array" not in node:
                return node
            with archive.open(unread.pop(node["$array"])) as member:
                return np.lib.format.read_array(member, allow_pickle=False)

        return json.loads(archive.read(HEADER), object_hook=fetch)
