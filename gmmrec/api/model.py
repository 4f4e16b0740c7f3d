"""`gmmrec.Model`, and the functions whose result is or holds one.

The layers below know a model as data. Its methods call layers above that one, so they are added here.
"""

from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from gmmrec.api import adaptation, evaluation
from gmmrec.api.prediction import iter_predict, predict
from gmmrec.inference.prediction import Prediction
from gmmrec.inference.segmentation import Segmentation, segment
from gmmrec.model import model as stored
from gmmrec.model.adaptation import Adaptation
from gmmrec.runtime.keywords import arguments_of, method_for
from gmmrec.runtime.storage.files import PathLike

if TYPE_CHECKING:
    from gmmrec.evaluation.summary import Evaluation


class Model(stored.Model):
    """What `train`, `load` and `import_model` give. `save` writes it to one file, and `info` describes it."""

    @method_for(predict)
    def predict(self, inputs: Any, **options: Any) -> Prediction | list[Prediction]:
        """`gmmrec.predict` with this model: a Prediction for one recording, and a list for several."""
        return predict(inputs, self, **options)

    @method_for(iter_predict)
    def iter_predict(self, inputs: Any, **options: Any) -> Iterator[Prediction]:
        """`gmmrec.iter_predict` with this model: each Prediction as soon as it is ready."""
        return iter_predict(inputs, self, **options)

    @method_for(evaluation.evaluate)
    def evaluate(self, data: Any, *arguments: Any, **options: Any) -> Evaluation:
        """`gmmrec.evaluate` with this model: how well it labels new speakers, beside the baseline."""
        return evaluate(self, data, *arguments, **options)

    @method_for(segment)
    def segment(self, audio: Any, **options: Any) -> Segmentation:
        """`gmmrec.segment` with this model: who speaks when in one recording."""
        return segment(audio, self, **options)

    @method_for(adaptation.adapt)
    def adapt(self, data: Any, *arguments: Any, **options: Any) -> Model:
        """`gmmrec.adapt` with this model: a new one, moved towards these labelled speakers."""
        return adapt(self, data, *arguments, **options)

    @property
    def adaptation(self) -> Adaptation | None:
        """The latest adaptation, if any: print it for the figures before and after."""
        return self.provenance.adaptations[-1] if self.provenance.adaptations else None


def with_methods(model: stored.Model) -> Model:
    return Model(**{field.name: getattr(model, field.name) for field in fields(model)})


def load(path: PathLike = "default") -> Model:
    """Read a model file, or the bundled model `default` or `accurate`. Raises ModelError."""
    return with_methods(stored.load(path))


@arguments_of(evaluation.evaluate)
def evaluate(model: stored.Model | PathLike, data: Any, *arguments: Any, **options: Any) -> Evaluation:
    """Score data directories, utterances or a DataFrame, or a list of recordings with their `labels`.

    `speakers` and `rate` are as in `train`. `snr` adds white noise at that many dB.
    `by` gives every figure by group too: gender, decade, duration, directory, speaker, or X for spk2X or utt2X.
    `at_least` adds decisions on ages, and each decision gets a threshold for each of `false_alarm_rates`.
    Raises DataError for wrong labels, and for speakers that the model was trained on.
    """
    loaded = model if isinstance(model, Model) else with_methods(stored.as_model(model))
    return evaluation.evaluate(loaded, data, *arguments, **options)


@arguments_of(adaptation.adapt)
def adapt(model: stored.Model | PathLike, data: Any, *arguments: Any, **options: Any) -> Model:
    """A new model, moved towards labelled speakers as far as that helps on held-out ones. `model` stays as it is.

    The data is given as to `evaluate`. The result's `adaptation` has the figures, and says whether any answer changed.
    Raises DataError for wrong labels, for under three speakers and for speakers that the model has learnt from, and
    UsageError for a system other than gmm, ubm and encoder.
    """
    return with_methods(adaptation.adapt(model, data, *arguments, **options))
