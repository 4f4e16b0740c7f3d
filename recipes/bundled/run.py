"""Measure the model `default` on corpora left out, and rebuild it. Training its student needs the torch extra."""

from collections.abc import Sequence
from pathlib import Path

import robustness
from common.protocol import NEVER_MET, run_protocol

from gmmrec.model.model import Model
from gmmrec.runtime.storage.archive import write_archive
from gmmrec.runtime.storage.records import to_tree


def student_for(corpora: Sequence[str]) -> Path:
    """It is kept in --work. It learns from `train` alone, which leaves the dev speakers to calibrate on."""
    path = protocol.arguments.work / f"student-{'-'.join(corpora)}"
    if not path.exists():
        from distil import distil
        from lessons import make_lessons

        write_archive(path, to_tree(distil(make_lessons(protocol.read(corpora, ["train"]), protocol.stages.runtime))))
    return path


def train(corpora: Sequence[str]) -> Model:
    settings = (
        protocol.settings
        if "student" in protocol.settings
        else {"student": str(student_for(corpora))} | protocol.settings
    )
    return protocol.stages.train(protocol.read(corpora), "age", "ubm", **settings).model


# Each corpus left out needs a student of its own, so by default only the one that is closest to users' recordings is.
with run_protocol(__file__, __doc__, "default", ["commonvoice"]) as protocol:
    model, given = protocol.measure(train), protocol.arguments
    if given.test:
        method, table = robustness.section(model, given.corpora / NEVER_MET / "test", given.jobs)
        protocol.write(given.card, "The same voice, recorded otherwise", method, table)
