"""Files for other tools: features, master label files, RTTM and TextGrids."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from gmmrec.api.data import as_inputs, sources_for
from gmmrec.corpus.datadir.reading import DataDirectory
from gmmrec.corpus.inputs.resolving import Channel, select_sources
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.channels.selection import select_voices
from gmmrec.features.ready_made.loading import probe_features
from gmmrec.inference.segmentation import Segmentation
from gmmrec.interop import feature_files
from gmmrec.interop.configs import read_front_end
from gmmrec.interop.htk.config import read_storage
from gmmrec.interop.htk.hvite import decision_mlf
from gmmrec.model.assumed_rate import require_fitting_rate
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.settings import override
from gmmrec.runtime.storage.files import PathLike, Paths, as_paths, write_text


class Written(NamedTuple):
    utterances: int
    failures: int  # Inputs that gave no features. A warning names each.


@public
def write_features(
    inputs: Any,
    output: PathLike,
    *,
    to: str = "htk",
    model: Model | PathLike | None = None,
    config: Paths = (),
    rate: int | None = None,
    kind: str | None = None,
    settings: Mapping[str, Any] | None = None,
    compress: bool = False,
    checksum: bool = False,
    text: bool = False,
    task: str | None = None,
    force: bool = False,
    channel: Channel = None,
    use_feats: bool = False,
    **options: Unpack[RuntimeOptions],
) -> Written:
    """Write features for `htk` or `kaldi` into the folder `output`. The arguments are those of `gmmrec features`.

    `rate` is the rate to analyse at, so samples come as tuples (samples, rate).
    """
    if to not in ("htk", "kaldi"):
        raise UsageError(f"features are written for htk or kaldi, got {to!r}")
    if model and (config or rate or kind or settings):
        raise UsageError("--model fixes the front end: leave out --config, --rate, --features and --set")
    runtime, folder = Runtime.of(options), Path(output)
    utterances = as_inputs(inputs, None)
    loaded = as_model(model) if model else None
    select = select_sources if loaded and not loaded.recogniser.front_end.reads_audio else select_voices
    if not (utterances := select(utterances, channel, use_feats, runtime)):
        raise DataError("the inputs hold no utterances")
    is_divided = (channel and str(channel).lower() != "mix") or any(utterance.side for utterance in utterances)
    if is_divided and folder.is_dir() and any(map(folder.samefile, _directories(utterances))):
        raise UsageError(
            "the features of single channels would not match the input's lists: choose another folder, or pass "
            "--channel mix"
        )
    changes = dict(settings or {}) | ({"kind": kind} if kind else {})
    if loaded:
        require_fitting_rate(loaded, (u.audio for u in utterances), runtime.allow_commands)
        front_end = loaded.recogniser.front_end
    elif config:
        front_end = read_front_end(config, rate, utterances=utterances, allow_commands=runtime.allow_commands)
        front_end = override(front_end, changes)
        if to == "htk" and isinstance(front_end, FrontEnd):
            compressed, summed = read_storage(*as_paths(config))
            compress, checksum = compress or compressed, checksum or summed
    else:
        changes |= {"rate": rate} if rate else {}
        has_audio = any(utterance.audio for utterance in utterances)
        front_end = override(FrontEnd(), changes) if has_audio else probe_features(utterances, changes, runtime)
    storage = feature_files.Storage(to, compress, checksum, text, task)
    failures = feature_files.write_features(utterances, front_end, folder, storage, runtime, force)
    return Written(len(utterances) - failures, failures)


@public
def mlf_lines(
    inputs: Any,
    model: Model | PathLike = "default",
    *,
    rate: int | None = None,
    n_best: int = 1,
    channel: Channel = None,
    use_feats: bool = False,
    **options: Unpack[RuntimeOptions],
) -> Iterator[str]:
    """The lines of a master label file, as HVite writes it, with the `n_best` classes of each input."""
    model, runtime = as_model(model), Runtime.of(options)
    utterances = as_inputs(inputs, rate)
    return decision_mlf(model, sources_for(model, utterances, channel, use_feats, runtime), runtime, n_best)


def write_mlf(path: PathLike, inputs: Any, model: Model | PathLike = "default", **options: Any) -> None:
    """Label the inputs, and write what `gmmrec predict --format mlf` prints. `options` include `n_best` and `rate`.

    An input that cannot be read raises AudioError, and nothing is written.
    """
    _write_lines(path, mlf_lines(inputs, model, **options))


def write_rttm(path: PathLike, segmentation: Segmentation, recording: str | None = None) -> None:
    """Write NIST's RTTM. `recording` is its id for the recording, by default the file's name without the suffix."""
    _write_lines(path, segmentation.rttm_lines(recording or Path(path).stem))


def write_textgrid(path: PathLike, segmentation: Segmentation) -> None:
    """Write a TextGrid for Praat."""
    _write_lines(path, segmentation.textgrid_lines())


def _write_lines(path: PathLike, lines: Iterable[str]) -> None:
    write_text(Path(path), "".join(f"{line}\n" for line in lines))


def _directories(utterances: list[Utterance]) -> set[Path]:
    return {utterance.labels.path for utterance in utterances if isinstance(utterance.labels, DataDirectory)}
