"""Kaldi's diagonal GMMs (<DiagGMM>): text and binary in, text out."""

import io
import re
from pathlib import Path

import numpy as np

from gmmrec.errors import ModelError
from gmmrec.formats.htk.parameters import MAX_DIMENSION
from gmmrec.formats.kaldi.matrices import BINARY, read_binary, read_text
from gmmrec.gmm.model import MAX_GAUSSIANS, Gmm
from gmmrec.interop.limits import MAX_MEANS, read_model_file
from gmmrec.runtime.storage.files import PathLike

_TOKEN = re.compile(rb"\s*(</?\w{1,40}>) ?")
_STARTS = re.compile(rb"(\0B)?\s*<(DiagGMM|FullGMM|TransitionModel|DIMENSION|Nnet|IvectorExtractor|Plda)")


def is_kaldi_model(start: bytes) -> bool:
    return start.startswith(BINARY) or bool(_STARTS.match(start))


def read_kaldi_gmm(path: PathLike) -> Gmm:
    """Raises ModelError."""
    try:
        return _parse(read_model_file(Path(path)))
    except ValueError as error:
        raise ModelError(f"{path}: {error}") from None


def format_kaldi_gmm(gmm: Gmm) -> str:
    """Nine digits carry a float32 exactly. No weight may be 0."""
    precisions = 1 / gmm.variances
    constants = np.log(gmm.weights) - (gmm.gconsts + (gmm.means**2 * precisions).sum(axis=1)) / 2

    def row(values: np.ndarray) -> str:
        return "%.9g " * len(values) % tuple(values.tolist())

    def matrix(values: np.ndarray) -> str:
        return "".join(f"\n  {row(line)}" for line in values)

    return (
        f"<DiagGMM> \n<GCONSTS>  [ {row(constants)}]\n<WEIGHTS>  [ {row(gmm.weights)}]\n"
        f"<MEANS_INVVARS>  [{matrix(gmm.means * precisions)}]\n<INV_VARS>  [{matrix(precisions)}]\n</DiagGMM> \n"
    )


def _parse(data: bytes) -> Gmm:
    stream, binary = io.BytesIO(data), data.startswith(BINARY)
    stream.seek(len(BINARY) * binary)

    def token(*wanted: str) -> str:
        match = _TOKEN.match(data, stream.tell())
        if not match or match[1].decode() not in wanted:
            found = f"{match[1].decode()} is not supported" if match else "the file is damaged or cut short"
            raise ValueError(f"{found}: expected {wanted[-1]} of one diagonal GMM, as gmm-global-copy writes it")
        stream.seek(match.end())
        return match[1].decode()

    def array() -> np.ndarray:
        return (read_binary if binary else read_text)(stream)

    token("<DiagGMMBegin>", "<DiagGMM>")
    if token("<GCONSTS>", "<WEIGHTS>") == "<GCONSTS>":  # Kaldi, too, works them out anew.
        array()
        token("<WEIGHTS>")
    weights = array()
    if weights.size > MAX_GAUSSIANS:
        raise ValueError(f"{weights.size} Gaussians are over the limit of {MAX_GAUSSIANS}")
    token("<MEANS_INVVARS>")
    scaled_means = np.atleast_2d(array())
    if scaled_means.size > MAX_MEANS or scaled_means.shape[1] > MAX_DIMENSION:
        raise ValueError(f"the GMM is over the limit of {MAX_MEANS} mean values or {MAX_DIMENSION} dimensions")
    token("<INV_VARS>")
    precisions = np.atleast_2d(array())
    token("<DiagGMMEnd>", "</DiagGMM>")
    if precisions.shape != scaled_means.shape:
        raise ValueError(f"<MEANS_INVVARS> is {scaled_means.shape}, but <INV_VARS> is {precisions.shape}")
    with np.errstate(all="ignore"):  # Gmm refuses what is not finite.
        variances = 1 / precisions.astype(np.float64)
        return Gmm(weights.astype(np.float64), scaled_means * variances, variances)
