"""The compiled loops of HTK's front end: samples to static coefficients, and their regression coefficients."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gmmrec.features.fft import FftPlan, fft_plan, load_frames, power_spectrum
from gmmrec.runtime.jit.compiling import inlined, kernel, subroutine
from gmmrec.runtime.jit.matrix import multiply
from gmmrec.runtime.jit.simd import (
    LANES,
    aligned,
    if_greater,
    load,
    log,
    maximum,
    round_up,
    spread,
    sqrt,
    store,
    transpose,
)

FULL_SCALE = 32768.0  # HTK works on 16-bit integers; samples here lie within +-1.
SILENT_ENERGY = -1e10
GROUP = 8  # Signals to a kernel. With a call for each, threads would spend their time handing the GIL over.

Arrays = tuple[np.ndarray, ...]


class MfccTables(NamedTuple):
    shift: int
    window: np.ndarray  # (W,)
    preemphasis: float
    remove_mean: bool
    use_power: bool
    filters: np.ndarray  # (C, N/2 + 1)
    filter_bins: np.ndarray  # (C, 2) each filter's first bin, and one past its last
    transform: np.ndarray  # (S rounded up to LANES, C) log filter outputs to statics
    energy_column: int  # -1 for none


def compute_statics(signals: Sequence[np.ndarray], counts: Sequence[int], tables: MfccTables, size: int) -> Arrays:
    """For each signal, its first `count` frames' (count, S rounded up to LANES) statics, by an FFT of `size`."""
    columns = len(tables.transform)
    statics = [np.empty((round_up(count), columns), np.float32) for count in counts]
    scratch = aligned(2 * size + len(tables.filters) + columns + 1, LANES)
    for sources, targets in zip(_groups(signals), _groups(statics), strict=True):
        _fill_statics(sources, tables, fft_plan(size), scratch, targets)
    return tuple(own[:count] for own, count in zip(statics, counts, strict=True))


def stack_deltas(statics: Sequence[np.ndarray], widths: np.ndarray) -> Arrays:
    """For each (T, P), its statics, deltas, accelerations... side by side: the first widths[n] columns of order n.

    P is a multiple of LANES.
    """
    width = int(widths.sum())
    if len(widths) == 1:  # No deltas, so nothing to compile a kernel for.
        return tuple(own[:, :width].copy() for own in statics)
    flats = [np.empty(len(own) * width + LANES, np.float32) for own in statics]
    spare = np.empty((len(widths) - 1) * max((own.size for own in statics), default=0), np.float32)
    for sources, targets in zip(_groups(statics), _groups(flats), strict=True):
        _fill_deltas(sources, widths, spare, targets)
    return tuple(flat[:-LANES].reshape(-1, width) for flat in flats)


def _groups(arrays: Sequence[np.ndarray]) -> Iterator[Arrays]:
    """The last one is filled up with empty arrays, since a tuple of another length would be compiled anew."""
    for first in range(0, len(arrays), GROUP):
        group = tuple(arrays[first : first + GROUP])
        yield group + (group[0][:0],) * (GROUP - len(group))


@kernel
def _fill_statics(signals: Arrays, tables: MfccTables, plan: FftPlan, scratch: np.ndarray, statics: Arrays) -> None:
    for number in range(GROUP):
        _statics(signals[number], tables, plan, scratch, statics[number])


@kernel
def _fill_deltas(statics: Arrays, widths: np.ndarray, spare: np.ndarray, flats: Arrays) -> None:
    for number in range(GROUP):
        _deltas(statics[number], widths, spare, flats[number])


@subroutine
def _prepare(block: np.ndarray, tables: MfccTables, size: int, energy: np.ndarray) -> None:
    """Pre-emphasise, window and pad the frames of a block in place; `energy` gets their energy before that."""
    width = len(tables.window)
    mean = total = spread(0.0, LANES)
    if tables.remove_mean:
        for i in range(width):
            mean = mean + load(block, i * LANES, LANES)
        mean = mean / width
    previous = load(block, 0, LANES) - mean
    for i in range(width):
        sample = load(block, i * LANES, LANES) - mean
        total = total + sample * sample
        store(block, i * LANES, (sample - previous * tables.preemphasis) * tables.window[i])
        previous = sample
    for i in range(width, size):
        store(block, i * LANES, spread(0.0, LANES))
    store(energy, 0, total * (FULL_SCALE * FULL_SCALE))


@inlined
def _statics(samples: np.ndarray, tables: MfccTables, plan: FftPlan, scratch: np.ndarray, statics: np.ndarray) -> None:
    """Fill statics (T rounded up to LANES, S rounded up to LANES). `scratch` is (2N + C + S + 1, LANES) or longer."""
    size, channels, columns = len(plan.cosines), len(tables.filters), statics.shape[1]
    block, spectrum = scratch[:size], scratch[size : 2 * size]
    bank, energy = scratch[2 * size : 2 * size + channels], scratch[2 * size + channels :]
    result = energy[1:]
    for frame in range(0, len(statics), LANES):
        load_frames(samples, frame * tables.shift, tables.shift, len(tables.window), block)
        _prepare(block, tables, size, energy)
        power_spectrum(block, plan, spectrum)
        if not tables.use_power:
            for k in range(size // 2):
                store(spectrum, k * LANES, sqrt(load(spectrum, k * LANES, LANES)))
        for channel in range(channels):
            total = spread(0.0, LANES)
            for k in range(tables.filter_bins[channel, 0], tables.filter_bins[channel, 1]):
                total = total + load(spectrum, k * LANES, LANES) * tables.filters[channel, np.uintp(k)]
            store(bank, channel * LANES, log(maximum(total, 1.0)))
        multiply(tables.transform, bank, result, channels, np.int64(LANES), np.bool_(False))
        if tables.energy_column >= 0:
            total = load(energy, 0, LANES)
            store(result, tables.energy_column * LANES, if_greater(total, 1e-30, log(total), SILENT_ENERGY))
        for column in range(0, columns, LANES):
            transpose(result, column * LANES, LANES, statics, frame * columns + column, columns)


@inlined
def _deltas(statics: np.ndarray, widths: np.ndarray, spare: np.ndarray, out: np.ndarray) -> None:
    """`spare` has room for (orders - 1) * T * P values, and `out` for T * sum(widths) + LANES."""
    count, columns = statics.shape
    last, at = count - 1, 0
    for order in range(1, len(widths)):
        source = statics.reshape(-1) if order == 1 else spare[(order - 2) * count * columns :]
        for t in range(count):
            for column in range(0, columns, LANES):
                before = load(source, max(t - 1, 0) * columns + column, LANES)
                earlier = load(source, max(t - 2, 0) * columns + column, LANES)
                after = load(source, min(t + 1, last) * columns + column, LANES)
                later = load(source, min(t + 2, last) * columns + column, LANES)
                delta = (after - before + (later - earlier) * 2.0) * 0.1
                store(spare, ((order - 1) * count + t) * columns + column, delta)
    for t in range(count):
        for order in range(len(widths)):
            # A whole vector is stored each time; what overhangs is overwritten by the next one.
            for column in range(0, widths[order], LANES):
                if order == 0:
                    store(out, at + column, load(statics, t * columns + column, LANES))
                else:
                    store(out, at + column, load(spare, ((order - 1) * count + t) * columns + column, LANES))
            at += widths[order]
