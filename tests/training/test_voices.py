"""Where the data names no speakers, training still holds out whole people."""

import numpy as np

import gmmrec
from gmmrec.corpus.task import find_grouping
from gmmrec.features.store.extraction import Extraction
from gmmrec.runtime.options import Runtime
from gmmrec.systems.examples import Examples, in_task
from gmmrec.training.leaks import with_copies_as_one_speaker


def speakers_in_training(utterances):
    extraction = Extraction(gmmrec.FrontEnd(), Runtime(jobs=1))
    examples = Examples.extract(*in_task(find_grouping("gender"), utterances), extraction)
    return with_copies_as_one_speaker(examples).targets.speakers


def test_unnamed_recordings_of_one_voice_count_as_one_speaker(voices):
    named = gmmrec.read_data(voices / "dev")
    genders = np.array([utterance.label("gender").text for utterance in named])
    true = speakers_in_training(named)
    found = speakers_in_training(gmmrec.read_recordings([str(each.audio) for each in named], gender=genders))
    assert len(set(true)) == 8
    pairs = np.triu(true[:, None] == true, 1)
    assert (found[:, None] == found)[pairs].mean() > 0.8
    assert len(set(found)) > 2 and not set(found[genders == "f"]) & set(found[genders == "m"])
