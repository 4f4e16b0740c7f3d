"""The systems and the bundled models by name. The command line reads this without importing any of them."""

import os
from pathlib import Path

SYSTEMS = {
    "gmm": "gmmrec.systems.gmm.recogniser:GmmRecogniser",
    "ubm": "gmmrec.systems.ubm.recogniser:UbmRecogniser",
    "encoder": "gmmrec.systems.encoder.recogniser:EncoderRecogniser",
    "svm": "gmmrec.systems.svm.recogniser:SvmRecogniser",
    "snmf": "gmmrec.systems.snmf.recogniser:SnmfRecogniser",
    "vowel-elm": "gmmrec.systems.vowel_elm.recogniser:VowelElmRecogniser",
}
BUNDLED_MODELS = ("default", "accurate")
BUNDLED = Path(__file__).parent.parent / "bundled"


def model_path(name: str | os.PathLike[str]) -> Path:
    return BUNDLED / f"{name}.gmmrec" if name in BUNDLED_MODELS else Path(name)
