"""Finding a pretrained encoder's two files, on the Hugging Face hub or in a folder."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from gmmrec.errors import ModelError

CONFIG, WEIGHTS = "config.json", "model.safetensors"
FOLDER_VARIABLE = "GMMREC_ENCODER"
WAV2VEC2_TYPES = ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncoderFiles:
    folder: Path
    revision: str | None = None  # The hub's commit.

    @classmethod
    def find(cls, name: str, revision: str | None, checksum: str | None) -> Self:
        """A trained head gives the `checksum` of the encoder that it was trained on, and accepts no other."""
        folder = Path((checksum and os.environ.get(FOLDER_VARIABLE)) or name)
        # A pinned hub id stays one, even if a folder of the same name happens to lie here.
        if folder == Path(name) and not folder.is_absolute() and (checksum or not folder.exists()):
            return cls._from_hub(name, revision)
        for file in (CONFIG, WEIGHTS):
            if not (folder / file).is_file():
                hint = f". If it lies elsewhere, set {FOLDER_VARIABLE} to its folder" if checksum else ""
                raise ModelError(
                    f"encoder {folder}: expected a folder with {CONFIG} and {WEIGHTS}, found no {file}{hint}"
                )
        files = cls(folder.resolve())
        if checksum and files.checksum != checksum:
            raise ModelError(f"{files.weights} is not the encoder that this model was trained on, {name}")
        return files

    @classmethod
    def _from_hub(cls, name: str, revision: str | None) -> Self:
        config = _fetch(name, CONFIG, revision)
        files = cls(config.parent, revision=config.parent.name)
        _ = files.depth  # Refuses a model of another kind before its weights are downloaded.
        _fetch(name, WEIGHTS, files.revision)
        return files

    @property
    def weights(self) -> Path:
        return self.folder / WEIGHTS

    @cached_property
    def checksum(self) -> str:
        with self.weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / CONFIG).read_bytes()))
        except (ValueError, TypeError) as error:
            raise ModelError(f"{self.folder / CONFIG}: not a model's configuration: {error}") from None

    @property
    def depth(self) -> int:
        """The number of transformer layers."""
        kind = self.config.get("model_type")
        depth = self.config.get("encoder_layers" if kind == "whisper" else "num_hidden_layers")
        if kind not in ("whisper", *WAV2VEC2_TYPES) or not isinstance(depth, int):
            known = ", ".join(["whisper", *WAV2VEC2_TYPES])
            raise ModelError(f"{self.folder / CONFIG}: expected a speech encoder ({known}), got model_type {kind}")
        return depth


def _fetch(name: str, file: str, revision: str | None) -> Path:
    """The file in the hub's local cache. The network is used only if it is not there yet."""
    from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(cached)
        if file == WEIGHTS:
            megabytes = (hf_hub_download(name, file, revision=revision, dry_run=True).file_size or 0) / 1e6
            message = "downloading the encoder %s (%.0f MB) from Hugging Face to %s; this happens once"
            logger.warning(message, name, megabytes, constants.HF_HUB_CACHE)
        return Path(hf_hub_download(name, file, revision=revision))
    except errors.HFValidationError:
        raise ModelError(f"encoder {name}: no such folder, and not a Hugging Face id") from None
    except errors.RemoteEntryNotFoundError:
        raise ModelError(f"encoder {name} has no {file}; only safetensors weights in one file are read") from None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        what = f"{name} at revision {revision}" if revision else name
        raise ModelError(
            f"encoder {what}: no such folder, and Hugging Face has no such model that you may read"
        ) from None
    except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it uses.
        pinned = f" --revision {revision}" if revision else ""
        raise ModelError(
            f"the encoder {name} is not on this computer and could not be downloaded "
            f"({str(error.__cause__ or error).strip().partition(chr(10))[0]}).\n"
            f"Connect and try again, or on a connected computer run\n"
            f"  hf download {name} {CONFIG} {WEIGHTS}{pinned} --local-dir FOLDER\n"
            f"and bring FOLDER here. Name it in {FOLDER_VARIABLE} to use a model, or in --encoder to train one."
        ) from None
