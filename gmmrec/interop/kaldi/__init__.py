"""Kaldi's models and configs."""
