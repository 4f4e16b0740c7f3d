"""Measure the encoder system, and rebuild the bundled head `accurate` and its card. Needs the torch extra."""

from common.bundling import rebuild

rebuild(__file__, __doc__, "encoder", "accurate")
