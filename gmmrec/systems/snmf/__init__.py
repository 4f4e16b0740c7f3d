"""Mavaddati's recogniser: a sparse non-negative dictionary per class, and the class whose atoms take most energy."""

from gmmrec.systems.snmf.recogniser import SnmfRecogniser, SnmfSettings

__all__ = ["SnmfRecogniser", "SnmfSettings"]
