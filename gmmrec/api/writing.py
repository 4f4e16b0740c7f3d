"""Files for other tools."""

from collections.abc import Iterator
from typing import Any, Unpack

from gmmrec.api.data import sources_for
from gmmrec.corpus.inputs.resolving import Channel, is_one_input, read_inputs
from gmmrec.interop.htk.hvite import decision_mlf
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike


@public
def mlf_lines(
    inputs: Any,
    model: Model | PathLike = "default",
    *,
    rate: int | None = None,
    n_best: int = 1,
    channel: Channel = None,
    use_feats: bool = False,
    **options: Unpack[RuntimeOptions],
) -> Iterator[str]:
    """The lines of a master label file, as HVite writes it, with the `n_best` classes of each input."""
    model, runtime = as_model(model), Runtime.of(options)
    utterances = read_inputs([inputs] if is_one_input(inputs) else inputs, rate)
    return decision_mlf(model, sources_for(model, utterances, channel, use_feats, runtime), runtime, n_best)
