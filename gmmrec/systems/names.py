"""The systems and the bundled models by name. The command line reads this without importing any of them."""

SYSTEMS = {
    "gmm": "gmmrec.systems.gmm:GmmRecogniser",
    "ubm": "gmmrec.systems.ubm:UbmRecogniser",
    "encoder": "gmmrec.systems.encoder:EncoderRecogniser",
    "svm": "gmmrec.systems.svm:SvmRecogniser",
    "snmf": "gmmrec.systems.snmf:SnmfRecogniser",
    "vowel-elm": "gmmrec.systems.vowel_elm:VowelElmRecogniser",
}
BUNDLED_MODELS = ("default", "accurate")
