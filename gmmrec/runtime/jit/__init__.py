"""Compiling the hot loops, and the vectors that they work on."""
