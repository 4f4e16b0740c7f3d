"""Ten times the data, on threads and on Dask, and one long recording."""

import os
import signal
import threading
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from material import hours_in, joined, read_arguments, repeated
from timing import GMMREC, Run, median_run, publish, run

import gmmrec


def means(model: Path) -> np.ndarray:
    gmms = [hmm.gmm for hmm in gmmrec.load(model).recogniser.hmms]
    return np.array([gmm.means / np.sqrt(gmm.variances) for gmm in gmms])


def row(name: str, done: Run, reference: Run | None = None, own_memory: bool = True) -> list[str]:
    ratio = f"{done.seconds / reference.seconds:.2f}x" if reference else ""
    return [name, f"{done.seconds:.1f}", ratio, f"{done.megabytes:.0f}" * own_memory]


def main() -> None:
    given = read_arguments(__doc__)
    large, model = repeated(given.train, 10, given.work / "train10"), given.work / "scale.gmmrec"
    options = ["--task", "gender", "--mixtures", 20, "--passes", 4, "--mmi", 5, "--no-cache", "-o", model]
    small = median_run([*GMMREC, "train", given.train, *options])
    local, local_means = run([*GMMREC, "train", large, *options]), means(model)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        on_cluster = [*GMMREC, "train", large, *options, "--scheduler", cluster.scheduler_address]
        remote, remote_means = run(on_cluster), means(model)
        with Client(cluster) as client:
            victim = min(client.run(os.getpid).values())
        threading.Timer(remote.seconds / 2, os.kill, (victim, signal.SIGKILL)).start()
        survived, survived_means = run(on_cluster), means(model)

    verdict = "the same to the bit" if np.array_equal(survived_means, remote_means) else "DIFFERENT"
    recording, hours = joined(given.test, 3, given.work / "three-hours.wav"), hours_in(given.train)
    publish(
        "Large inputs",
        f"Whole processes, no cache. Training is `{' '.join(map(str, options[:8]))}`; the larger corpus is "
        f"`{given.corpus.name}` ten times over. Memory is the peak of the process's own, mapped files apart.",
        ["", "seconds", "ratio", "MB"],
        [
            row(f"train on {hours:.0f} hours", small),
            row(f"train on {10 * hours:.0f} hours, against the row above", local, small),
            row("the same on two Dask workers, against threads", remote, local, False),
            row("the same with one worker killed half-way", survived, local, False),
            *(
                row(f"{name} on a 3-hour recording, bundled model", run([*GMMREC, name, recording, *flags]))
                for name, flags in (("predict", ["--no-cache"]), ("segment", []))
            ),
        ],
        f"Dask's means lie within {np.abs(remote_means - local_means).max():.0e} standard deviations of the threads'. "
        f"With a worker killed they are {verdict}.",
    )


if __name__ == "__main__":  # Dask's workers import this file.
    main()
