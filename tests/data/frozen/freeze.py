"""Add the frozen model of a system, with its answers on the espeak-ng voices: freeze.py SYSTEM..."""

import json
import sys
import tempfile
from pathlib import Path

import gmmrec
from gmmrec.corpus.synthetic import write_synthetic_corpus
from gmmrec.model.model import FORMAT_VERSION

HERE = Path(__file__).parent
SMALL = {
    "gmm": ("age25", {"mixtures": 3, "mmi": 2}),
    "ubm": ("age", {"mixtures": 8, "ivector_size": 4, "augment": 1}),
    "encoder": ("age", {"encoder": "openai/whisper-tiny", "layers": (2,)}),
    "svm": ("agegender4", {"landmarks": 32, "subset": 400}),
    "snmf": ("gender", {"atoms": 24}),
    "vowel-elm": ("gender", {"hidden": 20}),
}

with tempfile.TemporaryDirectory() as scratch:
    data = write_synthetic_corpus(Path(scratch) / "synthetic", "train", 52)
    for system in sys.argv[1:]:
        path = HERE / f"{system}-v{FORMAT_VERSION}.gmmrec"
        if path.exists():
            sys.exit(f"{path} is frozen")
        task, settings = SMALL.get(system, ("gender", {}))
        gmmrec.train(data, task, system=system, cache=False, **settings).save(path)
        clips = sorted((HERE.parent / "htk_synthetic").glob("*.wav"))
        answers = [gmmrec.predict(clip, path, cache=False).as_json() | {"id": clip.name} for clip in clips]
        path.with_suffix(".jsonl").write_text("".join(f"{json.dumps(answer)}\n" for answer in answers))
