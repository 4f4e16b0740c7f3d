"""Estimate a speaker's gender and age from speech."""

__version__ = "0.1.0"
