"""Measure the ubm system, and rebuild the bundled model `default` and its card."""

import robustness

import gmmrec
from gmmrec.evaluation.bundling import rebuild
from gmmrec.evaluation.recipe import write_section

given = rebuild(__file__, __doc__, "ubm", "default")
lines = robustness.section(gmmrec.load(given.model), given.corpora / "saa" / "test", given.jobs)
write_section(given.card, "The same voice, recorded otherwise", "\n".join(lines))
