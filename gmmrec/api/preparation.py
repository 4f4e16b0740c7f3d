"""`gmmrec.prepare`, which takes a DataFrame too."""

import csv
import os
import tempfile
from pathlib import Path
from typing import Any

from gmmrec.corpus.importers import preparation
from gmmrec.corpus.inputs.recordings import is_table, label_text, named_columns
from gmmrec.corpus.utterance import GivenLabels, Utterance
from gmmrec.errors import UsageError
from gmmrec.runtime.keywords import arguments_of, public
from gmmrec.runtime.storage.files import PathLike


@public
@arguments_of(preparation.prepare)
def prepare(source: Any, output: PathLike | None = None, **options: Any) -> list[Utterance]:
    """The utterances of a sheet, folder or DataFrame, also written as the data directory `output` if that is given.

    The arguments are those of `gmmrec prepare`. A DataFrame's paths start from `audio` or the working directory.
    Labels that are blank or unusable, and rows without audio, are counted in warnings. Contradictions raise DataError.
    """
    if isinstance(source, str | os.PathLike):
        return preparation.prepare(source, output, **options)
    if not is_table(source):
        raise UsageError(f"expected a sheet, a folder or a DataFrame, got {type(source).__name__}")
    columns = named_columns(source)
    if any(getattr(values[0], "ndim", 0) for values in columns.values() if values):
        raise UsageError("a data directory lists files, not samples: give this table to gmmrec.train as it is")
    if len({len(values) for values in columns.values()}) > 1:
        raise UsageError("the table's columns differ in length")
    options |= {"audio": options.get("audio") or ".", "encoding": "utf-8"}
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "DataFrame.csv")
        with sheet.open("w", encoding="utf-8", newline="") as stream:
            rows = zip(*(map(label_text, values) for values in columns.values()), strict=True)
            csv.writer(stream).writerows([columns, *rows])
        utterances = preparation.prepare(sheet, output, **options)
    if isinstance(labels := utterances[0].labels, GivenLabels):
        labels.origin = "the DataFrame"  # The sheet is gone, and its random folder would end up in a model.
    return utterances
