"""Measure the encoder system on corpora left out, and rebuild the model `accurate`. Needs the accurate extra."""

from common.protocol import NEVER_MET, TRAINING, run_protocol
from common.protocol_tables import describe

from gmmrec.evaluation.outcomes import run_trial

with run_protocol(__file__, __doc__, "accurate", TRAINING) as protocol:
    stages, settings = protocol.stages, protocol.settings
    protocol.measure(lambda corpora: stages.train(protocol.read(corpora), "age", "encoder", **settings).model)
    if protocol.arguments.test:
        model = stages.train(protocol.read([NEVER_MET], ["train"]), "age", "encoder", **settings).model
        tables = describe({NEVER_MET: run_trial(model, protocol.read([NEVER_MET], ["test"]), stages.runtime)})
        protocol.write(protocol.arguments.results, "One corpus", "Trained on saa/train, tested on saa/test.", tables)
