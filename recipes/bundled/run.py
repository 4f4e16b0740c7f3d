"""Measure the ubm system, and rebuild the bundled model `default` and its card."""

import robustness
from common.bundling import rebuild
from common.recipe import write_section

import gmmrec
from gmmrec.evaluation.stages import Stages
from gmmrec.evaluation.text import amount, with_interval
from gmmrec.formats.tables import markdown_table
from gmmrec.runtime.options import Runtime

given = rebuild(__file__, __doc__, "ubm", "default")
saa = given.corpora / "saa"
lines = robustness.section(gmmrec.load(given.model), saa / "test", given.jobs)
write_section(given.card, "The same voice, recorded otherwise", "\n".join(lines))

stage = Stages(given.work, Runtime(given.jobs)).train(gmmrec.read_data([saa / "train"]), "gender", "ubm")
figures = gmmrec.evaluate(stage.model, saa / "test", jobs=given.jobs).as_json()
accuracies = {level: figures[f"per_{level}"]["accuracy"] for level in ("speaker", "utterance")}
rows = [[level, with_interval(each, True), amount(each["baseline"], True)] for level, each in accuracies.items()]
table = markdown_table(["Per", "Gender", "No audio"], rows)
write_section(given.results, "Gender alone", f"`--task gender`, trained on saa/train, tested on saa/test.\n\n{table}")
