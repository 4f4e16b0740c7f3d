"""Kaldi's lists and matrices."""
