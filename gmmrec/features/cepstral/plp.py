"""Perceptual linear prediction as HCopy does it, from the outputs of the mel filters."""

import numpy as np


def plp_cepstra(log_bank: np.ndarray, centres: np.ndarray, order: int, count: int, compression: float) -> np.ndarray:
    """(T, count + 1) c_0 to c_count, from the log powers (T, C) of filters whose `centres` are in Hz."""
    square = centres**2
    equal_loudness = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    loudness = np.exp(compression * (log_bank + np.log(equal_loudness)))
    # The first and last channel also stand for 0 Hz and the Nyquist frequency.
    spectrum = np.pad(loudness.T, ((1, 1), (0, 0)), "edge")
    predictor, residual = _levinson_durbin(np.fft.irfft(spectrum, axis=0)[: order + 1])
    predictor = np.pad(predictor, ((0, max(0, count - order)), (0, 0)))
    cepstra = np.empty((count + 1, len(log_bank)))
    cepstra[0] = np.log(residual)
    for n in range(1, count + 1):
        cepstra[n] = -predictor[n] - np.einsum(
            "k,kt,kt->t", np.arange(1, n) / n, cepstra[1:n], predictor[n - 1 : 0 : -1]
        )
    return cepstra.T


def _levinson_durbin(autocorrelation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The predictor 1, a_1 ... a_P (P + 1, T) and the residual energy (T,), from lags 0 to P (P + 1, T)."""
    predictor, residual = np.zeros_like(autocorrelation), autocorrelation[0]
    predictor[0] = 1
    for n in range(1, len(autocorrelation)):
        reflection = -np.einsum("kt,kt->t", predictor[:n], autocorrelation[n:0:-1]) / residual
        reflection = reflection.clip(-1 + 1e-12, 1 - 1e-12)  # Rounding can take a pure tone's beyond 1.
        predictor[1 : n + 1] += reflection * predictor[n - 1 :: -1]
        residual = residual * (1 - reflection**2)
    return predictor, residual
