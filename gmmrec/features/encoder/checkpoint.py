"""An encoder's two files on this computer, and the checksums that tell whether they are the right ones."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from gmmrec.audio.sources import digest
from gmmrec.errors import GmmrecError, ModelError, UsageError
from gmmrec.features.encoder.networks.base import GraphNetwork, Network
from gmmrec.features.encoder.networks.w2v_bert import W2vBert
from gmmrec.features.encoder.networks.whisper import Whisper
from gmmrec.features.encoder.tensors import Tensors
from gmmrec.features.torch_extra import require_torch
from gmmrec.runtime.storage.files import replacing

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_WAV2VEC2_TYPES = ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat")
_NETWORKS = {"wav2vec2-bert": W2vBert, "whisper": Whisper, **dict.fromkeys(_WAV2VEC2_TYPES, Network)}


class Checksum(NamedTuple):
    """Written as SHA256 for a whole file, or as DEPTH:SHA256 for what layers 0 to DEPTH use of it."""

    sha256: str
    depth: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(r"(?:([0-9]{1,3}):)?([0-9a-f]{64})", text)):
            raise UsageError(f"an encoder's checksum must be a SHA-256 in hexadecimal, got {text!r}")
        return cls(match[2], int(match[1]) if match[1] else None)

    def __str__(self) -> str:
        return self.sha256 if self.depth is None else f"{self.depth}:{self.sha256}"


def kept_folder() -> Path:
    """Where downloads and graphs stay: beside Hugging Face's own cache, so that HF_HOME moves both."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "gmmrec"


def read_network(config: Path) -> Network:
    try:
        fields = dict(json.loads(config.read_bytes()))
        if (kind := fields.get("model_type")) not in _NETWORKS:
            raise ModelError(f"{config}: expected a speech encoder ({', '.join(_NETWORKS)}), got model_type {kind}")
        if kind in _WAV2VEC2_TYPES:
            require_torch(f"an encoder of the type {kind}", "transformers")
        return _NETWORKS[kind](fields)
    except (ValueError, TypeError) as error:
        raise ModelError(f"{config}: not the configuration of an encoder that gmmrec runs: {error}") from None


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    weights: Path
    revision: str | None = None  # The hub's commit.

    def checksum(self, depth: int | None) -> Checksum:
        """Of what layers 0 to `depth` use, or of the whole file. It is remembered until the file changes."""
        network, facts = self.network, self.weights.stat()
        depth = depth if isinstance(network, GraphNetwork) else None
        identity = (str(self.weights.resolve()), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino)
        note = kept_folder() / "checksums" / digest(identity, depth, network.config)
        with contextlib.suppress(OSError, ValueError):
            return Checksum.parse(note.read_text())
        if depth is not None and isinstance(network, GraphNetwork):
            with self.reporting_damage():
                found = Checksum(Tensors(self.weights, network, depth).sha256(), depth)
        else:
            with self.weights.open("rb") as file:
                found = Checksum(hashlib.file_digest(file, "sha256").hexdigest())
        with contextlib.suppress(OSError), replacing(note, durable=False) as stream:
            stream.write(str(found).encode())
        return found

    def matches(self, expected: Checksum) -> bool:
        try:
            return self.checksum(expected.depth) == expected
        except ModelError:
            return False

    @contextlib.contextmanager
    def reporting_damage(self) -> Iterator[None]:
        """Around work on the weights. ONNX Runtime and safetensors raise classes with no base but Exception."""
        try:
            yield
        except GmmrecError, MemoryError, OSError:
            raise
        except Exception as error:
            cause = f"it has no tensor {error}" if isinstance(error, KeyError) else str(error).strip()
            raise ModelError(f"{self.weights}: damaged, or not what its {CONFIG} describes: {cause}") from None
