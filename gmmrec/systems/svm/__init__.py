"""Erokyar's recogniser: RBF SVMs on pitch and on frames."""
