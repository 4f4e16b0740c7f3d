"""Each utterance's frames in turn, for those who want them one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError
from gmmrec.features.extractor import Extractor
from gmmrec.features.store.extraction import Extraction, Notes, Shard, plan_shards
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.workers import share_out
from gmmrec.runtime.progress import progress
from gmmrec.runtime.repeats import file_warnings


def stream_frames(
    utterances: Sequence[Utterance], extractor: Extractor, runtime: Runtime
) -> Iterator[tuple[int, np.ndarray | AudioError]]:
    """Each utterance's row, with its (T, D) frames or the reason why it has none. A recording's come together."""
    shards = share_out(plan_shards(utterances, runtime), runtime)
    extraction = Extraction(extractor, replace(runtime.local(), cache=False), whole=True, fingerprints=False)
    with file_warnings() as warn:
        for frames, notes in progress(shards.map(partial(_extract, extraction)), "features", len(shards)):
            warn(notes.warnings)
            failures = dict(notes.failures)
            for row, matrix in frames.items():
                fault = failures.get(row, f"{utterances[row].audio}: too short, or without speech")
                yield row, AudioError(fault) if matrix is None or row in failures else matrix


def _extract(extraction: Extraction, shard: Shard) -> tuple[dict[int, np.ndarray | None], Notes]:
    frames: dict[int, np.ndarray | None] = dict.fromkeys(shard.rows)
    notes = Notes()
    for chunk in extraction.chunks(shard):
        notes += chunk.notes
        frames.update(zip(chunk.batch.rows.tolist(), chunk.batch, strict=True))
    return frames, notes
