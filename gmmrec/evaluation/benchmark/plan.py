"""What a benchmark compares, and on which speakers. Whatever is wrong with that is found before any training."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from gmmrec.audio.noise import AddedNoise
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording
from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.folds import require_named_speakers, speaker_folds
from gmmrec.corpus.identity.fingerprints import find_fingerprints
from gmmrec.corpus.identity.speakers import shared_speakers
from gmmrec.corpus.paths import audio_files
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Label, Labels, Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.features.voice.spectra import VOICE_RATE
from gmmrec.model.provenance import short_name
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.files import PathLike, Paths
from gmmrec.training.leaks import require_new_audio, require_new_speakers
from gmmrec.training.pipeline import choose_settings


def several(given: Any) -> list[Any]:
    """A list from one value or from many."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def require_distinct(what: str, names: Sequence[Any]) -> None:
    if not names:
        raise UsageError(f"give at least one {what}")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"the {what} {repeated[0]} is given twice")


@dataclass(frozen=True)
class Entrant:
    """A system with its settings."""

    name: str
    system: str
    priors: str | None
    changes: dict[str, Any]
    front_end: Extractor

    @classmethod
    def parse(cls, text: str, common: Mapping[str, Any], train: Sequence[Utterance], runtime: Runtime) -> Self:
        """From `[NAME:] SYSTEM [SETTING=VALUE]...`. Its own settings win over the common ones."""
        named = re.fullmatch(r"\s*([^:=]*[^:=\s])\s*:(.*)", text, re.DOTALL)
        try:
            system, *words = shlex.split(named[2] if named else text)
            own = {name.replace("-", "_"): value for name, value in (word.split("=", 1) for word in words)}
        except ValueError:
            raise UsageError(
                f"expected a system such as 'gmm' or 'small: gmm mixtures=8 mmi=0', got {text!r}"
            ) from None
        name, changes = named[1] if named else " ".join(text.split()), {**common, **own}
        priors = changes.pop("priors", None)
        try:
            return cls(
                name, system, priors, changes, choose_settings(system, priors, changes, train, runtime).front_end
            )
        except UsageError as error:
            raise UsageError(f"{name}: {error}") from None


@dataclass(frozen=True)
class Fused:
    name: str
    members: tuple[Entrant, ...]

    @classmethod
    def parse(cls, text: str, entrants: Sequence[Entrant]) -> Self:
        """From `NAME+NAME...`, or `all`."""
        known = {entrant.name: entrant for entrant in entrants}
        names = list(known) if text == "all" else [" ".join(name.split()) for name in text.split("+")]
        if len(set(names) & known.keys()) < max(2, len(names)):
            raise UsageError(f"cannot fuse {text!r}: join two or more of these with +: {', '.join(known)}")
        return cls(" + ".join(names), tuple(known[name] for name in names))


def noise_conditions(
    snrs: Iterable[float | str | None], files: Sequence[PathLike]
) -> dict[float | None, AddedNoise | None]:
    """Each level's effect, by its signal-to-noise ratio, mildest first. None stands for clean audio."""
    try:
        levels = [None if snr is None or str(snr).strip().lower() == "clean" else float(snr) + 0.0 for snr in snrs]
    except ValueError as error:
        raise UsageError(f"a noise level is `clean` or a number of dB, got {str(error).partition(': ')[2]}") from None
    require_distinct("noise level", ["clean" if level is None else level for level in levels])
    if files and levels == [None]:
        raise UsageError("noise files need a signal-to-noise ratio to be added at")
    recordings = []
    for path in map(Path, files):
        if not (found := audio_files(path) if path.is_dir() else [path]):
            raise DataError(f"{path}: the folder has no audio files")
        recordings += [Recording(str(file.absolute())) for file in found]
    for recording in recordings:
        if not Reader(VOICE_RATE, warn=lambda message: None).samples(recording).any():
            raise DataError(f"{recording}: the noise recording is silent")
    levels.sort(key=lambda level: (level is not None, -(level or 0)))
    return {level: None if level is None else AddedNoise(level, tuple(recordings)) for level in levels}


@dataclass(frozen=True)
class Split:
    """One model's training data, and its part of each test set."""

    train: list[Utterance]
    tests: dict[str, list[Utterance]]


@dataclass(frozen=True)
class Corpora:
    train: dict[str, list[Utterance]]
    dev: dict[str, list[Utterance]]
    test: dict[str, list[Utterance]]
    folds: int | None
    leave_one_out: bool

    @classmethod
    def read(
        cls, data: Paths, dev: Paths, test: Paths | Mapping[str, Paths], folds: int | None, leave_one_out: bool
    ) -> Self:
        if isinstance(test, Mapping):
            tests = {name: read_data(several(paths)) for name, paths in test.items()}
        else:
            tests = {name: read_data([path]) for name, path in _named(test).items()}
        if bool(tests) + (folds is not None) + leave_one_out != 1:
            raise UsageError("say what to test on, with exactly one of --test, --folds and --leave-one-out")
        corpora = cls(_by_directory(data), _by_directory(dev), tests, folds, leave_one_out)
        if len(corpora.train) < 1 + leave_one_out:
            raise UsageError("give data to train on; --leave-one-out needs at least two directories")
        return corpora

    def changed(self, change: Callable[[list[Utterance]], list[Utterance]]) -> Self:
        train, dev, test = (
            {name: change(part) for name, part in sets.items()} for sets in (self.train, self.dev, self.test)
        )
        return replace(self, train=train, dev=dev, test=test)

    @property
    def test_names(self) -> list[str]:
        return list(self.test or self.train)

    @property
    def protocol(self) -> str:
        if self.folds is not None:
            return f"{self.folds} folds by speaker"
        return "each directory left out in turn" if self.leave_one_out else "fixed splits"

    def splits(self, task: Task) -> list[Split]:
        if self.leave_one_out:
            return [
                Split(joined({name: rest for name, rest in self.train.items() if name != left}), {left: utterances})
                for left, utterances in self.train.items()
            ]
        if self.folds is None:
            return [Split(joined(self.train), self.test)]
        dealt = iter(speaker_folds(joined(self.train), self.folds, by=task.keys).tolist())
        parts: dict[tuple[int, str], list[Utterance]] = {}
        for name, utterances in self.train.items():
            views = [_FoldOf(utterances[0].labels) for _ in range(self.folds)]
            for utterance, fold in zip(utterances, dealt, strict=False):
                parts.setdefault((fold, name), []).append(utterance._replace(labels=views[fold]))
        return [
            Split(
                [utterance for (fold, _), part in parts.items() if fold != held for utterance in part],
                {name: part for (fold, name), part in parts.items() if fold == held},
            )
            for held in range(self.folds)
        ]

    def require_apart(self, splits: Sequence[Split], allow_seen_speakers: bool, jobs: int) -> None:
        """Fusion and calibration learn from dev, so its speakers may no more be tested than those of train."""
        train, dev = joined(self.train), joined(self.dev)
        require_new_speakers(dev, train)
        everything = [*train, *dev, *joined(self.test)]
        known = {everything[row].audio: value for row, value in find_fingerprints(everything, jobs).items()}

        def fingerprints(utterances: list[Utterance]) -> dict[int, int]:
            return {row: known[u.audio] for row, u in enumerate(utterances) if u.audio and u.audio in known}

        require_new_audio(dev, fingerprints(dev), train, fingerprints(train))
        if self.folds is not None and not allow_seen_speakers:
            require_named_speakers(train, "--allow-seen-speakers")
        for split in () if allow_seen_speakers else splits:
            seen = [*split.train, *dev]
            for name, utterances in split.tests.items():
                if shared := shared_speakers(seen, utterances):
                    raise DataError(
                        f"{len(shared.ids)} speakers of {name}, such as {shared.ids[0]}, are also in the training or "
                        f"dev data{shared.advice}. To test on them all the same, pass --allow-seen-speakers"
                    )
                require_new_audio(utterances, fingerprints(utterances), seen, fingerprints(seen), name)


def joined(sets: Mapping[str, list[Utterance]]) -> list[Utterance]:
    return [utterance for utterances in sets.values() for utterance in utterances]


@dataclass(frozen=True, eq=False)
class _FoldOf:
    """A directory's labels under a new identity. The feature cache then keeps each fold apart, for all to reuse."""

    directory: Labels | None

    def __str__(self) -> str:
        return str(self.directory)

    @property
    def corpus(self) -> str:
        return getattr(self.directory, "corpus", "")

    @property
    def label_keys(self) -> Mapping[str, bool]:
        return getattr(self.directory, "label_keys", {})

    def label(self, key: str, utterance: Utterance) -> Label | None:
        return self.directory.label(key, utterance) if self.directory else None


def _named(paths: Paths) -> dict[str, PathLike]:
    """By their short names, or as given if those are not enough to tell them apart."""
    given = several(paths)
    names = [short_name(Path(path).resolve()) for path in given]
    if len(set(names)) < len(names):
        names = [str(Path(path)) for path in given]
        require_distinct("directory", names)
    return dict(zip(names, given, strict=True))


def _by_directory(paths: Paths) -> dict[str, list[Utterance]]:
    """They are read together, which finds ids that repeat."""
    named = _named(paths)
    groups: dict[int, list[Utterance]] = {}
    for utterance in read_data(named.values()):
        groups.setdefault(id(utterance.labels), []).append(utterance)
    return dict(zip(named, groups.values(), strict=True))
