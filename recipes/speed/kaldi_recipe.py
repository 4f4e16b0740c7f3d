"""The ML gender recipe in Kaldi's programs, with one single-threaded job per core."""

import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gmmrec import read_data
from gmmrec.runtime.options import available_cores

CLASSES, JOBS = ("f", "m"), range(available_cores())
# As near to HTK's MFCC_0_D_A as Kaldi goes.
MFCC = (
    "compute-mfcc-feats --sample-frequency=8000 --dither=0 --htk-compat=true --use-energy=false "
    "--window-type=hamming --remove-dc-offset=false --num-mel-bins=24 --low-freq=0"
)


class KaldiRecipe:
    def __init__(self, train: Path, test: Path, folder: Path) -> None:
        self.folder = folder
        self.parts = {"train": read_data([train]), "test": read_data([test])}
        folder.mkdir(exist_ok=True)

    def features(self) -> None:
        for part, utterances in self.parts.items():
            for job in JOBS:
                self._write(f"{part}{job}.wavs", (f"{u.id} {u.audio}" for u in utterances[job :: len(JOBS)]))
            self._run(
                f"{MFCC} scp:{part}{job}.wavs ark:- | add-deltas ark:- ark,scp:{part}{job}.ark,{part}{job}.scp"
                for job in JOBS
            )

    def train(self, mixtures: int, passes: int) -> None:
        entries = self._read(f"train{job}.scp" for job in JOBS)
        for label in CLASSES:
            own = [f"{u.id} {entries[u.id]}" for u in self.parts["train"] if u.label("gender").text == label]
            self._write(f"{label}.seed", own[:20])
            for job in JOBS:
                self._write(f"{label}{job}.scp", own[job :: len(JOBS)])
        self._run(f"gmm-global-init-from-feats --num-gauss=1 --num-iters=2 scp:{c}.seed {c}.gmm" for c in CLASSES)
        sizes = [1]
        while sizes[-1] < mixtures:
            sizes += [min(2 * sizes[-1], mixtures)] * passes
        for size, following in zip(sizes, [*sizes[1:], mixtures], strict=True):
            self._run(
                " && ".join(f"gmm-global-acc-stats {c}.gmm scp:{c}{job}.scp {c}{job}.acc" for c in CLASSES)
                for job in JOBS
            )
            options = f"--mix-up={following * (following > size)} --perturb-factor=0.2"
            self._run(
                f"gmm-global-sum-accs - {' '.join(f'{c}{job}.acc' for job in JOBS)} | "
                f"gmm-global-est {options} --remove-low-count-gaussians=false {c}.gmm - {c}.gmm"
                for c in CLASSES
            )

    def answers(self) -> list[str]:
        self._run(
            f"gmm-global-get-frame-likes --average=true {c}.gmm ark:test{job}.ark ark,t:{c}{job}.scores"
            for c in CLASSES
            for job in JOBS
        )
        scores = [self._read(f"{c}{job}.scores" for job in JOBS) for c in CLASSES]
        return [CLASSES[np.argmax([float(own[u.id]) for own in scores])] for u in self.parts["test"]]

    def _run(self, commands: Iterable[str]) -> None:
        def shell(command: str) -> None:
            script = f"set -o pipefail; export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1; {command}"
            subprocess.run(["bash", "-c", script], cwd=self.folder, check=True, capture_output=True)

        with ThreadPoolExecutor(len(JOBS)) as pool:
            list(pool.map(shell, commands))

    def _write(self, name: str, lines: Iterable[str]) -> None:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def _read(self, names: Iterable[str]) -> dict[str, str]:
        return dict(line.split(maxsplit=1) for name in names for line in (self.folder / name).read_text().splitlines())
