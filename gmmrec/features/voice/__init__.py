"""Pitch and voice activity detection, and the front end that is built on them."""

from gmmrec.features.voice.analysis import Voice, analyse_voice

__all__ = ["Voice", "analyse_voice"]
