"""Bytes and text to arrays and back, with no policy."""
