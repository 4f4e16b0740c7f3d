"""Ready-made features in place of audio: Kaldi matrices and HTK parameter files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, ClassVar, NamedTuple, cast

import numpy as np

from gmmrec.audio.commands import command_output
from gmmrec.audio.sources import Recording, file_identity
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, DataError, UsageError
from gmmrec.features.cepstral.conversion import beyond_htk, convert
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor
from gmmrec.features.kaldi_frontend import KaldiFrontEnd, add_deltas
from gmmrec.features.ready_made.origin import Origin, differences, read_origin
from gmmrec.formats.htk.kinds import USER, Kind
from gmmrec.formats.htk.parameters import MAX_DIMENSION, decode_parameters
from gmmrec.formats.kaldi.matrices import BINARY, read_array
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.settings import override
from gmmrec.runtime.storage.records import field_types, from_tree, require_range

MAX_MAGNITUDE = 1e12  # Squares must fit float32. HTK's log energy of silence is -1e10.
_PROBED = 20  # Utterances tried for one that shows what the data's features are.
# PATH or PATH:OFFSET, then HTK's [FIRST,LAST] or Kaldi's [FIRST:LAST] and [FIRST:LAST,FIRST:LAST].
_ENTRY = re.compile(
    r"(?P<path>.*?)(?::(?P<offset>\d{1,18}))?"
    r"(?:\[(?:(?P<htk>\d{1,18},\d{1,18})|(?P<rows>\d{1,18}:\d{1,18}|:|)(?:,(?P<columns>\d{1,18}:\d{1,18}|:))?)\])?",
    re.DOTALL,
)
_KALDI_ROW_SLACK = 3  # Kaldi's own scripts write ranges that overrun the matrix by up to this many rows.


@dataclass(frozen=True)
class StoredFeatures(Extractor):
    """Features that another program made. A model with this front end cannot score audio."""

    tag: ClassVar[str] = "stored"
    reads_audio: ClassVar[bool] = False
    rate = 0

    dimension: int = 39  # As the model sees them, deltas included.
    kind: str | None = None  # For HTK files. What they lack of _D _A _T _N _Z is derived, as HTK does on loading.
    shift_ms: float | None = None  # None where no file says.
    subtract_mean: bool = False  # As Kaldi's apply-cmvn, per utterance.
    delta_order: int = 0  # As Kaldi's add-deltas.

    def __post_init__(self) -> None:
        require_range(self, dimension=(1, MAX_DIMENSION), shift_ms=(1e-4, 1000), delta_order=(0, 5))
        if self.dimension % (1 + self.delta_order):
            raise UsageError(f"{self.dimension} values per frame cannot include {self.delta_order} orders of deltas")
        try:
            object.__setattr__(self, "kind", self.kind and str(Kind.parse(self.kind)))
        except ValueError as error:
            raise UsageError(str(error)) from None

    @property
    def frame_seconds(self) -> float:
        return (self.shift_ms or 10) / 1000


class _Found(NamedTuple):
    frames: np.ndarray
    kind: Kind | None = None  # A Kaldi matrix does not say what it holds.
    frame_seconds: float | None = None
    origin: Origin | None = None  # Only features that gmmrec wrote have one.


def htk_kind(extractor: Extractor) -> Kind | None:
    """The kind of an HTK file that holds this extractor's frames; None if any will do."""
    if isinstance(extractor, StoredFeatures):
        return Kind.parse(extractor.kind) if extractor.kind else None
    return Kind.parse(extractor.kind) if type(extractor) is FrontEnd and not beyond_htk(extractor) else USER


def load_features(utterance: Utterance, extractor: Extractor, runtime: Runtime) -> np.ndarray:
    """The utterance's (T, D) float32 frames, checked against what `extractor` gives. Raises AudioError."""
    entry = _entry(utterance)
    if utterance.effect:
        raise AudioError(f"{entry}: noise cannot be added to ready-made features")
    found = _read(entry, runtime)
    if not len(found.frames):
        raise AudioError(f"{entry}: the features have no frames")
    frames = _fit(entry, found, extractor)
    if frames.shape[1] != extractor.dimension:
        raise AudioError(
            f"{entry}: has {found.frames.shape[1]} values per frame; the model takes {extractor.dimension}"
        )
    states_kind = found.kind not in (None, USER)
    if found.origin and extractor.reads_audio and (unlike := differences(found.origin, extractor, states_kind)):
        raise AudioError(
            f"{entry}: made with other settings than the model's ({'; '.join(unlike)}): "
            "give the audio, or use `gmmrec features --model`"
        )
    return np.ascontiguousarray(frames, np.float32)


def entry_identity(entry: str) -> object:
    """What changes when the features of a feats.scp entry may have; None for a command."""
    return None if entry.endswith("|") else file_identity(_ENTRY.fullmatch(entry)["path"], entry)  # type: ignore[index]


def choose_front_end(
    settings: type, changes: Mapping[str, Any], utterances: Sequence[Utterance], runtime: Runtime
) -> dict[str, Any]:
    """`changes` to a system's `settings`, with the front end that the data calls for.

    Data without audio gets what `probe_features` finds, unless `changes` has the `front_end` that made its features.
    """
    takes_any = field_types(settings)["front_end"] is Extractor
    if not (silent := next((utterance for utterance in utterances if not utterance.audio), None)):
        return dict(changes)
    if not takes_any:
        raise UsageError(f"this system needs audio, but {silent.id} has only features: use --system gmm")
    if "front_end" in changes:
        return dict(changes)
    if heard := next((utterance for utterance in utterances if not utterance.features), None):
        raise DataError(
            f"{silent.id} has only features and {heard.id} only audio: say with --config how they were made"
        )
    own = {name: changes[name] for name in ("kind", "subtract_mean", "delta_order") if name in changes}
    if unused := sorted(changes.keys() & field_types(FrontEnd).keys() - own.keys()):
        raise UsageError(f"{', '.join(unused)} cannot change ready-made features, and the data has no audio")
    others = {name: value for name, value in changes.items() if name not in own}
    return others | {"front_end": probe_features(utterances, own, runtime)}


def probe_features(utterances: Sequence[Utterance], changes: Mapping[str, Any], runtime: Runtime) -> Extractor:
    """The first readable utterance sets what all must have: its recorded front end, or else its kind and dimension."""
    wanted = override(StoredFeatures(dimension=60), changes)  # 60 suits every delta_order.
    faults = []
    for utterance in utterances[:_PROBED]:
        try:
            found = _read(entry := _entry(utterance), runtime)
            if wanted.kind and not found.kind:
                raise UsageError(f"{entry} is a Kaldi matrix, which has no HTK kind: use delta_order and subtract_mean")
            width = _fit(entry, found, replace(wanted, delta_order=0)).shape[1] if len(found.frames) else 0
        except AudioError as error:
            faults.append(str(error))
            continue
        if width and not changes and found.origin and found.origin.get("type") in (FrontEnd.tag, KaldiFrontEnd.tag):
            recorded: Extractor = from_tree(Extractor, found.origin)
            if recorded.dimension == width:  # Not so if feats.scp picks columns.
                return recorded
        if width:
            return replace(
                wanted,
                dimension=width * (1 + wanted.delta_order),
                kind=wanted.kind or (str(found.kind) if found.kind else None),
                shift_ms=found.frame_seconds and round(1000 * found.frame_seconds, 4),
            )
    raise DataError(f"the first utterances have no usable features: {faults[0] if faults else 'no frames'}")


def _fit(entry: str, found: _Found, extractor: Extractor) -> np.ndarray:
    frames, wanted = found.frames, htk_kind(extractor)
    if not -MAX_MAGNITUDE <= frames.min() <= frames.max() <= MAX_MAGNITUDE:
        frame = np.flatnonzero(~(np.abs(frames) <= MAX_MAGNITUDE).all(axis=1))[0]
        raise AudioError(f"{entry}: frame {frame} has a value that is NaN, infinite or beyond {MAX_MAGNITUDE:g}")
    if found.kind and wanted:
        try:
            frames = convert(frames, found.kind, wanted)
        except ValueError:
            own = wanted == USER and extractor.reads_audio
            target = "own features: give it audio, or use `gmmrec features --model`" if own else wanted
            raise AudioError(f"{entry}: features of kind {found.kind} cannot give the model's {target}") from None
    shift_is_known = not isinstance(extractor, StoredFeatures) or extractor.shift_ms
    if found.frame_seconds and shift_is_known and abs(found.frame_seconds / extractor.frame_seconds - 1) > 0.02:
        shifts = f"{1000 * found.frame_seconds:g} ms; the model takes one every {1000 * extractor.frame_seconds:g} ms"
        raise AudioError(f"{entry}: has a frame every {shifts}")
    if isinstance(extractor, StoredFeatures):
        return _finish(frames, extractor, delta_window=2)
    if isinstance(extractor, KaldiFrontEnd) and not extractor.cmn_window:
        return _finish(frames, extractor, extractor.delta_window)
    return frames


def _finish(frames: np.ndarray, extractor: StoredFeatures | KaldiFrontEnd, delta_window: int) -> np.ndarray:
    """Apply the steps that Kaldi's recipes take on the fly, as far as these frames still need them."""
    statics = extractor.dimension // (1 + extractor.delta_order)
    if extractor.subtract_mean:
        frames = frames.astype(np.float64)
        frames[:, :statics] -= frames[:, :statics].mean(axis=0)
    lacks_deltas = extractor.delta_order and frames.shape[1] == statics
    return add_deltas(frames, extractor.delta_order, delta_window) if lacks_deltas else frames


def _entry(utterance: Utterance) -> str:
    if utterance.features:
        return utterance.features
    name = utterance.audio if isinstance(utterance.audio, Recording) else utterance.id
    raise AudioError(f"{name}: this model takes ready-made features (feats.scp, archives or HTK files), not audio")


def _read(entry: str, runtime: Runtime) -> _Found:
    try:
        if entry.endswith("|"):
            with command_output(entry[:-1].strip(), runtime.allow_commands) as output:
                return _decode(cast(BinaryIO, output), slice(None))
        parts = _ENTRY.fullmatch(entry).groupdict()  # type: ignore[union-attr]
        with open(parts["path"], "rb") as stream:  # noqa: PTH123
            stream.seek(int(parts["offset"] or 0))
            found = _decode(stream, _span(parts["htk"] or parts["rows"]))
        frames = _cut(found.frames.T, _span(parts["columns"]), 0, "columns").T
        return found._replace(frames=frames, origin=read_origin(parts["path"]))
    except OSError as error:
        raise AudioError(f"{entry}: {error.strerror or error}") from None
    except DataError:  # Commands are not allowed, which stops the whole run.
        raise
    except ValueError as error:
        raise AudioError(f"{entry}: {error}") from None


def _decode(stream: BinaryIO, rows: slice) -> _Found:
    at, start = stream.tell(), stream.read(16)
    stream.seek(at)
    # An HTK file of 4,325,376 frames or so starts with Kaldi's mark too, but not with a type's name after it.
    if at or re.match(BINARY + rb"[FDC][MV]|\s*\[", start):
        matrix = read_array(stream)
        if matrix.ndim != 2 or (len(matrix) and not matrix.size):
            raise ValueError("expected a matrix with a row per frame, got a vector")
        return _Found(_cut(matrix, rows, _KALDI_ROW_SLACK, "rows"))
    if re.match(rb"[!-~]+( |$)", start) and not start.startswith((b"RIFF", b"NIST")):
        raise ValueError("not a single matrix; an entry of a Kaldi archive is given as FILE:OFFSET")
    return _Found(*decode_parameters(stream, rows))


def _span(text: str | None) -> slice:
    """Both toolkits include a range's last index."""
    if not text or text == ":":
        return slice(None)
    first, last = map(int, re.split("[:,]", text))
    if last < first:
        raise ValueError("the range ends before it starts")
    return slice(first, last + 1)


def _cut(matrix: np.ndarray, span: slice, slack: int, what: str) -> np.ndarray:
    if span.stop and (span.start >= len(matrix) or span.stop > len(matrix) + slack):
        raise ValueError(f"the range reaches past the matrix's {len(matrix)} {what}")
    return matrix[span]
