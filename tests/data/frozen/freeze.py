"""Add the frozen model of a system, with its answers on the espeak-ng voices: freeze.py NAME...

A name is a system, or a system and `+variant`.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import gmmrec
from gmmrec.corpus.synthetic import write_synthetic_corpus
from gmmrec.model.model import FORMAT_VERSION
from gmmrec.runtime.storage.archive import write_archive
from gmmrec.runtime.storage.records import to_tree
from gmmrec.systems.ubm.student import INPUTS, Block, Student, speaker_codes

HERE = Path(__file__).resolve().parent
SMALL = {
    "gmm": ("age25", {"mixtures": 3, "mmi": 2}),
    "gmm+states": ("gender", {"mixtures": 2, "mmi": 1, "states": 3, "kind": "PLP_0_D_A"}),
    "ubm+student": ("age", {"mixtures": 8, "ivector_size": 4, "augment": 0}),
    "ubm+adapted": ("age", {"mixtures": 4, "ivector_size": 4, "augment": 0}),
    "ubm": ("age", {"mixtures": 8, "ivector_size": 4, "augment": 1}),
    "encoder": ("age", {"encoder": "openai/whisper-tiny", "layers": (2,)}),
    "svm": ("agegender4", {"landmarks": 32, "subset": 400}),
    "snmf": ("gender", {"atoms": 24}),
    "vowel-elm": ("gender", {"hidden": 20}),
}


def tiny_student(path):
    random = np.random.default_rng(0)
    first, expand, project = (
        random.normal(0, 0.1, shape).astype(np.float16) for shape in ((INPUTS, 8), (24, 4), (4, 8))
    )
    blocks = (Block(2, expand, np.zeros(4, np.float16), project),)
    write_archive(
        path, to_tree(Student(first, np.zeros(8, np.float16), blocks, np.eye(8)[:, :6], speaker_codes(["a"])))
    )
    return str(path)


with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    data = write_synthetic_corpus(Path("synthetic"), "train", 52)
    for name in sys.argv[1:]:
        path, (system, _, variant) = HERE / f"{name}-v{FORMAT_VERSION}.gmmrec", name.partition("+")
        if path.exists():
            sys.exit(f"{path} is frozen")
        task, settings = SMALL.get(name, ("gender", {}))
        settings = settings | {"student": tiny_student(Path("student"))} if variant == "student" else settings
        model = gmmrec.train(data, task, system=system, cache=False, **settings)
        if variant == "adapted":
            model = model.adapt(write_synthetic_corpus(Path("synthetic"), "dev", 26), cache=False).with_age_prior(
                "10-70"
            )
        model.save(path)
        clips = sorted((HERE.parent / "htk_synthetic").glob("*.wav"))
        answers = [gmmrec.predict(clip, path, cache=False).as_json() | {"id": clip.name} for clip in clips]
        path.with_suffix(".jsonl").write_text("".join(f"{json.dumps(answer)}\n" for answer in answers))
