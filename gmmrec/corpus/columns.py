"""All the labels of some utterances, as the columns of a table."""

from collections.abc import Sequence
from typing import Any

from gmmrec.corpus.labels import PARSERS
from gmmrec.corpus.targets import read_labels
from gmmrec.corpus.utterance import Utterance


def label_keys(utterances: Sequence[Utterance]) -> list[str]:
    """Each X of spk2X and utt2X in the utterances' directories."""
    sources = {id(utterance.labels): utterance.labels for utterance in utterances}
    return sorted({key for source in sources.values() for key in getattr(source, "label_keys", ())})


def label_columns(utterances: Sequence[Utterance]) -> dict[str, list[Any]]:
    """Gender as f or m, an exact age as a number, a missing label as None, and any other as it was written."""
    columns = {}
    for key in label_keys(utterances):
        values, texts = (read_labels(utterances, key, parse, None) for parse in (PARSERS.get(key, str), str))
        columns[key] = [
            value.low if key == "age" and value and value.exact else text and str(value or text)
            for value, text in zip(values, texts, strict=True)
        ]
    return columns
