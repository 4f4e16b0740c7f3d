"""Fit the PLDA model to the `dev` speakers, whom the network has not met, and write the file that ships with both."""

import argparse
from pathlib import Path

import numpy as np
from scipy import linalg

from gmmrec.features.speakers.cells import CELL, MODEL_FILE, cells_of
from gmmrec.features.speakers.inputs import speaker_inputs
from gmmrec.features.speakers.plda import Plda
from gmmrec.features.voice.analysis import track_voice
from gmmrec.features.voice.spectra import FRAME_SECONDS
from gmmrec.features.voice.tdnn import Tdnn
from recipes.common.recipe import output_options, output_path
from recipes.speakers.voices import NETWORK_FILE, TRAINING_CORPORA, speakers, through_channel

_SHORT, _LONG = 8, 24  # Cells in the excerpts whose differences give the noise and the occasion.
RANK, SHRINKAGE = 48, 0.5
# The corpora join utterances from different days, and one recording varies less. Chosen on the dev conversations.
OCCASION_SHARE = 0.3


def _excerpts(sums: np.ndarray, size: int) -> np.ndarray:
    return sums[: len(sums) // size * size].reshape(-1, size, sums.shape[1]).sum(axis=1)


def _within(groups: list[np.ndarray]) -> np.ndarray:
    """The covariance of vectors about the mean of their group, with every group counting alike."""
    return np.mean([np.cov(group.T) for group in groups if len(group) > 1], axis=0)


def _without_corpora(corpora: list[list[np.ndarray]]) -> np.ndarray:
    """(1 + D, 1 + D) nuisance attribute projection: it removes the directions in which the corpora's means differ."""
    means = np.array([np.mean([each[:, 1:].sum(0) / each[:, 0].sum() for each in corpus], 0) for corpus in corpora])
    directions = linalg.orth((means[1:] - means[0]).T)
    return linalg.block_diag(1, np.eye(len(directions)) - directions @ directions.T)


def fit_plda(corpora: list[list[np.ndarray]]) -> Plda:
    """From each corpus's recordings of one person, as the sums of their cells."""
    projection = _without_corpora(corpora)
    recordings = [sums @ projection for corpus in corpora for sums in corpus]
    wholes = np.array([sums.sum(axis=0) for sums in recordings])
    means = wholes[:, 1:] / wholes[:, :1]
    short, long = ([_excerpts(sums, size) for sums in recordings] for size in (_SHORT, _LONG))
    within = _within([each[:, 1:] / each[:, :1] for each in short])
    within += SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    directions = linalg.eigh(np.cov(means.T), within)[1][:, : -RANK - 1 : -1]
    plda = Plda(np.vstack([-means.mean(axis=0) @ directions, directions]), *np.zeros((3, RANK)))
    short_variance, long_variance = (np.diag(_within(list(map(plda.vectors, each)))) for each in (short, long))
    seconds = np.array([_SHORT, _LONG]) * CELL * FRAME_SECONDS
    noise = np.maximum(short_variance - long_variance, 0.2 * short_variance) / (1 / seconds[0] - 1 / seconds[1])
    occasion = np.maximum(long_variance - noise / seconds[1], 0.1 * long_variance)
    between = np.maximum(plda.vectors(wholes).var(axis=0) - long_variance, 0.05 * long_variance)
    return Plda(projection @ plda.transform, between, OCCASION_SHARE * occasion, noise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("speakers")])
    parser.add_argument("corpora", type=Path)
    given = parser.parse_args()
    stored = dict(np.load(given.work / NETWORK_FILE))
    network = Tdnn.of(stored)

    def recordings(corpus: str) -> list[np.ndarray]:
        people = speakers(given.corpora, corpus, "dev")
        heard = [each.samples for each in people] + [through_channel(each.samples, each.name) for each in people]
        voices = [voice for voice in map(track_voice, heard) if voice.speech.any()]
        return [cells_of(voice.speech, speaker_inputs(voice), network).sums for voice in voices]

    plda = fit_plda(list(map(recordings, TRAINING_CORPORA)))
    np.savez(output_path(given, MODEL_FILE), **stored, **plda._asdict())


if __name__ == "__main__":
    main()
