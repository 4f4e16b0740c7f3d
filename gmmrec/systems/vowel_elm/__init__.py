"""Mirhassani's recogniser: an extreme learning machine per vowel, and fuzzy fusion of their verdicts."""

from gmmrec.systems.vowel_elm.recogniser import VowelElmRecogniser, VowelElmSettings

__all__ = ["VowelElmRecogniser", "VowelElmSettings"]
