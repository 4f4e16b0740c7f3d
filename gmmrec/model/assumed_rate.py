"""Models made from HTK's files with no word of the audio's rate.

HCopy analyses each file at its own rate, and neither its features nor the models record it. Resampling to a rate that
was only assumed would give wrong answers, so such a model hears nothing but audio that has that rate already.
"""

from collections.abc import Iterable
from dataclasses import replace

from gmmrec.audio.sources import Source
from gmmrec.corpus.inputs.rates import native_rates
from gmmrec.errors import DataError
from gmmrec.model.model import Model

REMEDY = "import or train it again with --rate, giving the rate of the audio that HCopy was given"
_SETTING = "rate_assumed"


def with_assumed_rate(model: Model) -> Model:
    return replace(model, provenance=replace(model.provenance, settings=model.provenance.settings | {_SETTING: True}))


def has_assumed_rate(model: Model) -> bool:
    return _SETTING in model.provenance.settings


def require_fitting_rate(model: Model, sources: Iterable[Source | None], allow_commands: bool) -> None:
    for source, rate in native_rates(sources, allow_commands) if has_assumed_rate(model) else ():
        if rate != (assumed := model.recogniser.front_end.rate):
            raise DataError(f"{source} has {rate} Hz, and the model's {assumed} Hz were only assumed: {REMEDY}")
