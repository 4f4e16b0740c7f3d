"""How large another toolkit's model may be."""

import codecs
from pathlib import Path

from gmmrec.errors import ModelError

MAX_FILE_BYTES = 256 << 20
MAX_MEANS = 1 << 23  # Gaussians times dimensions, over all classes: 26 classes of 8192 Gaussians in 39 dimensions.


def read_model_file(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            # A pipe or a device gives no size, so its reading is bounded too.
            size = path.stat().st_size
            data = b"" if size > MAX_FILE_BYTES else stream.read(size or MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise ModelError(f"{path}: the file is over the limit of {MAX_FILE_BYTES >> 20} MB")
    return data.removeprefix(codecs.BOM_UTF8)
