# The public names. lazy_loader reads this file, and imports each on first use: `gmmrec --help` waits for no NumPy.

from .api import evaluate as evaluate
from .api import predict as predict
from .api import train as train
from .corpus.datadir.reading import read_data as read_data
from .corpus.datadir.validation import validate as validate
from .corpus.importers.preparation import prepare as prepare
from .corpus.splitting import split as split
from .errors import AudioError as AudioError
from .errors import DataError as DataError
from .errors import GmmrecError as GmmrecError
from .errors import ModelError as ModelError
from .errors import UsageError as UsageError
from .evaluation.benchmark import benchmark as benchmark
from .evaluation.report.evaluations import write_report as write_report
from .evaluation.summary import Evaluation as Evaluation
from .features.cepstral.frontend import FrontEnd as FrontEnd
from .inference.prediction import Prediction as Prediction
from .inference.segmentation import segment as segment
from .interop.exporting import export_model as export_model
from .interop.importing import import_model as import_model
from .interop.mixtures import class_offsets as class_offsets
from .interop.python.estimators import FrameExtractor as FrameExtractor
from .interop.python.estimators import GmmClassifier as GmmClassifier
from .interop.python.models import from_hmmlearn as from_hmmlearn
from .interop.python.models import from_sklearn as from_sklearn
from .interop.python.models import to_hmmlearn as to_hmmlearn
from .interop.python.models import to_sklearn as to_sklearn
from .interop.python.torchaudio import read_dataset as read_dataset
from .model.model import Model as Model
from .model.model import load as load

__version__: str
