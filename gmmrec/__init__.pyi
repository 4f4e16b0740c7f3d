# The public names. lazy_loader reads this file, and imports each on first use: `gmmrec --help` waits for no NumPy.

from .api.estimators.frames import FrameExtractor as FrameExtractor
from .api.estimators.frames import GmmClassifier as GmmClassifier
from .api.estimators.systems import AgeRegressor as AgeRegressor
from .api.estimators.systems import SpeechClassifier as SpeechClassifier
from .api.evaluation import evaluate as evaluate
from .api.evaluation import noise_sweep as noise_sweep
from .api.importing import from_hmmlearn as from_hmmlearn
from .api.importing import from_sklearn as from_sklearn
from .api.importing import import_model as import_model
from .api.measurement import measure as measure
from .api.measurement import speaker_vectors as speaker_vectors
from .api.model import Model as Model
from .api.model import load as load
from .api.prediction import iter_predict as iter_predict
from .api.prediction import predict as predict
from .api.preparation import prepare as prepare
from .api.training import train as train
from .api.writing import write_features as write_features
from .api.writing import write_mlf as write_mlf
from .api.writing import write_rttm as write_rttm
from .api.writing import write_textgrid as write_textgrid
from .corpus.datadir.reading import read_data as read_data
from .corpus.datadir.validation import validate as validate
from .corpus.splitting import split as split
from .corpus.task import Task as Task
from .corpus.utterance import Utterance as Utterance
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
from .inference.segmentation import Segmentation as Segmentation
from .inference.segmentation import segment as segment
from .interop.exporting import export_model as export_model
from .interop.mixtures import class_offsets as class_offsets
from .interop.python.models import to_hmmlearn as to_hmmlearn
from .interop.python.models import to_sklearn as to_sklearn
from .interop.python.recordings import read_recordings as read_recordings
from .interop.python.torchaudio import read_dataset as read_dataset

__version__: str
