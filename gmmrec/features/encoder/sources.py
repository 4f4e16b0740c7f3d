"""Finding an encoder's checkpoint: in a folder, among earlier downloads, or on the Hugging Face hub."""

import contextlib
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gmmrec.errors import GmmrecError, ModelError, UsageError
from gmmrec.features.encoder.checkpoint import CONFIG, WEIGHTS, Checkpoint, Checksum, kept_folder, read_network
from gmmrec.features.encoder.networks.base import GraphNetwork, Network
from gmmrec.features.encoder.networks.w2v_bert import DEFAULT_LAYERS
from gmmrec.features.encoder.tensors import excerpt, needed, read_header
from gmmrec.runtime.storage.files import replacing

FOLDER_VARIABLE = "GMMREC_ENCODER"
DEFAULT_ENCODER, DEFAULT_REVISION = "facebook/w2v-bert-2.0", "da985ba0987f70aaeb84a80f2851cfac8c697a7b"
# By depth, from the file whose SHA-256 the hub gives for that revision. Without them no excerpt could be checked.
_DEFAULT_CHECKSUMS = {
    1: "adf78838fcb372af8a9afa5c06d66f03949cc4a5e3469f4104790ea1fa8071e0",
    2: "9872d8c6721fd4a215b47cfd20b530f1cdd3ddf5f1efa75ef62415c46cfb2995",
    3: "7ce61b24d3d2811ad9f31d122950fcd67b4c3333ee101fd4ea65dabbd3dca5dd",
    4: "6161b69633e773aa225ec7eb9970d20c6b297860fe9b3323affc30badfdae9a8",
    5: "d6ffab42f31850ae42405503ab7b51d9843dfb70e4be80f4d805ace02d756909",
    6: "c8ae71e26493221de562f4a5a5150d813dfefa55df6ac1a5116dac1242d52f2c",
    7: "cbd21293b9f9492ac462f158414748a3479cf92f302326a7577f123c6b8c8e91",
    8: "5c12af43b2bcb955aad3c019e8c81b30c053c6dcc247ff3a1a13312ac1a6ee31",
    9: "e11be59d45321992fc5a4c12c6a1596ca3ac9a90b873b0e5f89cdc09b64302aa",
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """A trained head gives the `checksum` of the encoder that it was trained on, and accepts no other."""

    name: str
    revision: str | None
    layers: tuple[int, ...] | None
    checksum: Checksum | None

    def find(self) -> Checkpoint:
        if self.checksum and (folder := os.environ.get(FOLDER_VARIABLE)):
            return replace(self._in_folder(Path(folder)), revision=self.revision)
        folder_named = Path(self.name).is_absolute() or Path(self.name).exists()
        if not self.checksum and not folder_named and self.name == DEFAULT_ENCODER:
            return self._default()
        # A pinned hub id stays one, even if a folder of the same name happens to lie here.
        if Path(self.name).is_absolute() or (folder_named and not self.checksum):
            if not Path(self.name).exists() and self.checksum and self.checksum.sha256 in _DEFAULT_CHECKSUMS.values():
                return replace(self, name=DEFAULT_ENCODER, revision=DEFAULT_REVISION)._on_hub()  # The same weights.
            return self._in_folder(Path(self.name))
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", self.name, re.ASCII):
            raise ModelError(f"encoder {self.name}: no such folder, and not a Hugging Face id")
        return self._on_hub()

    def layers_of(self, network: Network) -> tuple[int, ...]:
        layers = self.layers or tuple(network.default_layers)
        if layers[-1] > network.depth:
            raise UsageError(f"{self.name} has layers 0 to {network.depth}, got layer {layers[-1]}")
        return layers

    def _default(self) -> Checkpoint:
        """It is pinned from the start, so even a first training downloads only the tensors that it needs."""
        source = replace(self, revision=self.revision or DEFAULT_REVISION)
        depth = max(1, *(self.layers or DEFAULT_LAYERS))
        if source.revision != DEFAULT_REVISION or depth not in _DEFAULT_CHECKSUMS:
            return source._on_hub()
        return replace(source, checksum=Checksum(_DEFAULT_CHECKSUMS[depth], depth)).find()

    def _in_folder(self, folder: Path) -> Checkpoint:
        for file in (CONFIG, WEIGHTS):
            if not (folder / file).is_file():
                hint = f". If it lies elsewhere, set {FOLDER_VARIABLE} to its folder" if self.checksum else ""
                raise ModelError(
                    f"encoder {folder}: expected a folder with {CONFIG} and {WEIGHTS}, found no {file}{hint}"
                )
        found = Checkpoint(read_network(folder / CONFIG), folder.resolve() / WEIGHTS)
        if self.checksum and found.checksum(self.checksum.depth) != self.checksum:
            raise ModelError(f"{found.weights} is not the encoder that this model needs, {self.name}: wrong checksum")
        return found

    def _on_hub(self) -> Checkpoint:
        # First what needs neither the network nor the hub's client, which is slow to import.
        if self.revision and re.fullmatch(r"[0-9a-f]{40}", self.revision) and (kept := self._kept()):
            return kept
        from huggingface_hub import try_to_load_from_cache

        from gmmrec.features.encoder.download import fetch_small

        with self._explaining():
            cached = try_to_load_from_cache(self.name, CONFIG, revision=self.revision)
            config = Path(cached) if isinstance(cached, str) else fetch_small(self.name, CONFIG, self.revision)
        source = replace(self, revision=config.parent.name)
        network = read_network(config)  # Another kind of model, or a layer that it lacks, is refused before a download.
        self.layers_of(network)
        whole = Checkpoint(network, config.with_name(WEIGHTS), source.revision)
        # The hub's own cache names a file by its SHA-256.
        if whole.weights.is_file() and whole.matches(self.checksum or Checksum(whole.weights.resolve().name)):
            return whole
        from filelock import FileLock

        with source._explaining():
            with _writing(source._folder):
                source._folder.mkdir(parents=True, exist_ok=True)
                lock = FileLock(source._folder / "download.lock").acquire()
            with lock:  # Another process may have been downloading it meanwhile.
                return source._kept() or source._download(network, config)

    @property
    def _folder(self) -> Path:
        return kept_folder() / self.name.replace("/", "--") / str(self.revision)

    def _kept(self) -> Checkpoint | None:
        for weights in sorted(self._folder.glob(f"*/{WEIGHTS}")):
            with contextlib.suppress(OSError, ModelError):  # A damaged copy is fetched again.
                found = Checkpoint(read_network(weights.with_name(CONFIG)), weights, self.revision)
                # A whole file lies in a folder named by its SHA-256.
                if found.matches(self.checksum or Checksum(weights.parent.name)):
                    return found
        return None

    def _download(self, network: Network, config: Path) -> Checkpoint:
        """Only the tensors needed, if their checksum is known. Otherwise the whole file, which the hub vouches for."""
        from gmmrec.features.encoder.download import RemoteFile

        remote, expected = RemoteFile(self.name, WEIGHTS, str(self.revision)), self.checksum
        if expected and expected.depth is not None and isinstance(network, GraphNetwork):
            header, spans = excerpt(needed(read_header(remote.read, remote.size), network, expected.depth).values())
            folder = self._folder / f"layers-0-{expected.depth}"
        else:
            expected = expected or Checksum(remote.sha256)
            header, spans, folder = b"", [(0, remote.size)], self._folder / expected.sha256
        part = self._folder / f"{folder.name}.part"
        megabytes = sum(last - first for first, last in spans) / 1e6
        message = "downloading the encoder %s (%.0f MB) from Hugging Face to %s; this happens once"
        logger.warning(message, self.name, megabytes, folder)
        remote.copy(header, spans, part)
        if not Checkpoint(network, part).matches(expected):
            part.unlink()
            raise ModelError(
                f"the download of the encoder {self.name} has the wrong checksum, and was deleted. Try again; if it "
                "repeats, the server or a proxy has other weights than those expected"
            )
        with _writing(folder):
            with replacing(folder / CONFIG) as file:
                file.write(config.read_bytes())
            part.replace(folder / WEIGHTS)
        return Checkpoint(network, folder / WEIGHTS, self.revision)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        from huggingface_hub import errors

        from gmmrec.features.encoder.download import DiskError

        try:
            yield
        except GmmrecError:
            raise
        except DiskError as error:
            raise ModelError(
                f"the encoder {self.name} is not on this computer, and {error}. Make room, or set HF_HOME to a folder "
                "on another disk, and try again"
            ) from None
        except errors.HFValidationError:
            raise ModelError(f"encoder {self.name}: no such folder, and not a Hugging Face id") from None
        except errors.RemoteEntryNotFoundError:
            raise ModelError(
                f"encoder {self.name} lacks {CONFIG} or {WEIGHTS}; only safetensors weights in one file are read"
            ) from None
        except errors.RepositoryNotFoundError, errors.RevisionNotFoundError:
            what = f"{self.name} at revision {self.revision}" if self.revision else self.name
            raise ModelError(
                f"encoder {what}: no such folder, and Hugging Face has no such model that you may read"
            ) from None
        except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it uses.
            pinned = f" --revision {self.revision}" if self.revision else ""
            raise ModelError(
                f"the encoder {self.name} is not on this computer and could not be downloaded "
                f"({str(error.__cause__ or error).strip().partition(chr(10))[0]}).\n"
                f"Connect and try again: a download goes on where it stopped. Or on a connected computer run\n"
                f"  hf download {self.name} {CONFIG} {WEIGHTS}{pinned} --local-dir FOLDER\n"
                f"and bring FOLDER here. Name it in {FOLDER_VARIABLE} to use a model, or in --encoder to train one."
            ) from None


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    from gmmrec.features.encoder.download import DiskError

    try:
        yield
    except OSError as error:
        raise DiskError(f"it cannot be written to {folder}: {error.strerror}") from None
