"""A model as a folder of HTK's or Kaldi's files."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gmmrec.errors import GmmrecError, UsageError
from gmmrec.features.cepstral.conversion import beyond_htk
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.kaldi_frontend import KaldiFrontEnd
from gmmrec.features.ready_made.loading import StoredFeatures, htk_kind
from gmmrec.formats.htk.kinds import USER
from gmmrec.formats.tables import printable
from gmmrec.gmm.topology import tilt
from gmmrec.interop.companion import Companion, fingerprint, read_companion
from gmmrec.interop.htk.config import FEATURES_CONFIG, HCOPY_CONFIG, format_config, parameter_file_configs
from gmmrec.interop.htk.mmf import ModelSet, format_mmf, read_mmf
from gmmrec.interop.htk.names import legal_names
from gmmrec.interop.kaldi.config import format_kaldi_config
from gmmrec.interop.kaldi.gmm import format_kaldi_gmm, read_kaldi_gmm
from gmmrec.interop.mixtures import (
    ClassModel,
    Offsets,
    class_mixtures,
    class_model,
    class_offsets,
    gmm_recogniser,
    priors_per_frame,
)
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.storage.files import PathLike, write_text

MMF = "models.mmf"
_NO_OFFSET = 1e-9

logger = logging.getLogger(__name__)


class _Export(NamedTuple):
    mixtures: dict[str, str]  # The text of each file, by its name.
    others: dict[str, str]
    offsets: dict[str, Offsets]  # What the scores under `mixtures` alone lack.
    advice: list[str]


def export_model(model: Model | PathLike, folder: PathLike, to: str) -> None:
    """Write a model of the gmm system for `htk` or `kaldi`. Raises UsageError for what that toolkit cannot run."""
    if to not in ("htk", "kaldi"):
        raise UsageError(f"cannot export to {to!r}: choose htk or kaldi")
    model = as_model(model)
    folder, recogniser, names = Path(folder), gmm_recogniser(model), legal_names(model.task.labels)
    export = (_for_htk if to == "htk" else _for_kaldi)(model, names)
    pairs = zip(names, model.task.labels, strict=True)
    advice = export.advice + [f"{name} is the class {printable(label)}." for name, label in pairs if name != label]
    files = export.mixtures | export.others | {"README.txt": "\n".join([*advice, ""])}
    _check_folder(folder, list(files), tuple(export.mixtures))
    for name, text in files.items():
        write_text(folder / name, text)
    written = _read_back(folder, tuple(export.mixtures))
    untilted = {name: hmm.transitions for name, hmm in zip(names, recogniser.hmms, strict=True) if len(hmm.states) > 1}
    Companion(
        tuple(export.mixtures), export.offsets, fingerprint(written), model.task, recogniser.front_end,
        recogniser.scale, model.calibration, model.group_ages, model.provenance, untilted,
        recogniser.fitted_gate, model.age_fraction,
    ).save(folder)  # fmt: skip
    for line in advice:
        logger.info("%s", line)


def _check_folder(folder: Path, files: list[str], mixture_files: tuple[str, ...]) -> None:
    """Only an export of the same classes for the same toolkit is replaced, and only if its mixtures are as written."""
    if not (earlier := read_companion(folder)):
        if taken := [name for name in files if (folder / name).exists()]:
            raise GmmrecError(f"{folder} already has {', '.join(taken)}, not from an export: choose another folder")
    elif earlier.files != mixture_files:
        raise GmmrecError(f"{folder} holds an export of {', '.join(earlier.files)}: choose another folder")
    elif fingerprint(_read_back(folder, mixture_files)) != earlier.fingerprint:
        raise GmmrecError(f"the models in {folder} have changed since their export: choose another folder")


def _read_back(folder: Path, mixture_files: tuple[str, ...]) -> dict[str, ClassModel]:
    if mixture_files == (MMF,):
        return {name: class_model(hmm) for name, hmm in read_mmf(folder / MMF).hmms.items()}
    return {Path(file).stem: read_kaldi_gmm(folder / file) for file in mixture_files}


def _for_htk(model: Model, names: list[str]) -> _Export:
    """The prior counts once per frame, so it goes into the transitions, and what they cannot hold into the word net."""
    recogniser = gmm_recogniser(model)
    hmms, words, lacking = {}, {}, {}
    for name, hmm, prior in zip(names, recogniser.hmms, priors_per_frame(recogniser), strict=True):
        transitions, words[name] = tilt(hmm.transitions, prior)
        hmms[name] = replace(hmm, transitions=transitions)
        lacking[name] = Offsets(prior, 0.0) if len(hmm.states) > 1 else Offsets(0.0, words[name])
    front_end, kind = recogniser.front_end, htk_kind(recogniser.front_end) or USER
    if type(front_end) is FrontEnd:
        configs = {"config": format_config(front_end), **parameter_file_configs(front_end)}
        inputs = (
            f"FILES.scp lists mono 16-bit WAV files at {front_end.rate} Hz. For parameter files, which "
            f"HCopy -C {HCOPY_CONFIG} makes, give HVite and HERest -C {FEATURES_CONFIG} instead."
        )
    elif isinstance(front_end, StoredFeatures) and not (front_end.delta_order or front_end.subtract_mean):
        configs = dict.fromkeys(("config", FEATURES_CONFIG), f"TARGETKIND = {kind}\n")
        inputs = f"FILES.scp lists HTK parameter files that give {kind}, made as for training."
    else:
        steps = "delta_order and subtract_mean" if isinstance(front_end, StoredFeatures) else "front end"
        raise UsageError(f"HTK cannot compute this model's {steps} ({front_end.tag}): export it --to kaldi")
    advice = [
        "In the exported folder, this gives gmmrec's decisions:",
        f"  HVite -C config -H {MMF} -w wordnet -S FILES.scp -l '*' -i result.mlf dict models.list",
        inputs,
    ]
    if max(map(abs, words.values())) > _NO_OFFSET:
        shifts = ", ".join(f"{name} {-weight:+.2f}" for name, weight in words.items() if abs(weight) > _NO_OFFSET)
        advice.append(
            "The class priors lie in the transitions and the word net: keep this net, and HVite's -s at 1. "
            f"Without its weights an utterance's total scores move by: {shifts}."
        )
    others = {
        **configs,
        "models.list": "".join(f"{name}\n" for name in names),
        "dict": "".join(f"{name} {name}\n" for name in sorted(names)),
        "wordnet": _word_net(words),
    }
    floor = recogniser.variance_floor
    return _Export({MMF: format_mmf(ModelSet(hmms, kind, floor))}, others, lacking, advice)


def _word_net(weights: dict[str, float]) -> str:
    """One word out of all, each with its log weight, between two empty nodes."""
    end = len(weights) + 1
    lines = ["VERSION=1.0", f"N={end + 1} L={2 * len(weights)}"]
    lines += [f"I={node} W={word}" for node, word in enumerate(["!NULL", *weights, "!NULL"])]
    for node, weight in enumerate(weights.values(), 1):
        lines.append(f"J={2 * node - 2} S=0 E={node}" + f" l={weight:.6f}" * (abs(weight) > _NO_OFFSET))
        lines.append(f"J={2 * node - 1} S={node} E={end}")
    return "\n".join([*lines, ""])


def _for_kaldi(model: Model, names: list[str]) -> _Export:
    front_end = gmm_recogniser(model).front_end
    offsets = dict(zip(names, class_offsets(model).values(), strict=True))
    gmms = zip(names, class_mixtures(model).values(), strict=True)
    others = {"offsets.txt": "".join(f"{n} {o.per_frame:.9g} {o.per_utterance:.9g}\n" for n, o in offsets.items())}
    advice = [
        "Make the features with: gmmrec features DATA --model MODEL --to kaldi -o FEATS",
        f"Score each class with: gmm-global-get-frame-likes --average=true {names[0]}.dubm scp:FEATS/feats.scp ark,t:-",
        "Kaldi's GMMs have no transitions or priors. offsets.txt gives each class's A and B: for an utterance of T "
        "frames, gmmrec decides for the highest average + A + B / T.",
    ]
    if isinstance(front_end, KaldiFrontEnd):
        others["mfcc.conf"] = format_kaldi_config(front_end)
    elif type(front_end) is FrontEnd:
        extra = beyond_htk(front_end)
        advice.append(f"Kaldi's own programs cannot make these features ({', '.join(extra) or 'they are HTK-style'}).")
    return _Export({f"{name}.dubm": format_kaldi_gmm(gmm) for name, gmm in gmms}, others, offsets, advice)
