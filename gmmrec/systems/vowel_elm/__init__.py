"""Mirhassani's recogniser: an extreme learning machine per vowel, and fuzzy fusion of their verdicts."""
