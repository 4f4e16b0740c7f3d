"""The record that lies beside features which gmmrec wrote, and says which front end made them."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from gmmrec.features.extractor import Extractor
from gmmrec.runtime.storage.files import write_text
from gmmrec.runtime.storage.records import to_tree

SUFFIX = ".origin"  # After the name of an archive, or of a folder of parameter files.

Origin = dict[str, Any]  # A front end as `to_tree` gives it.

# What `load_features` adds to Kaldi's features as long as they have none of it.
_ADDED_ON_LOADING = {"delta_order": "delta_order", "delta_window": "delta_order", "subtract_mean": "subtract_mean"}


def write_origin(features: Path, extractor: Extractor) -> None:
    write_text(features.with_name(features.name + SUFFIX), f"{_as_json(extractor)}\n")


def read_origin(path: str) -> Origin | None:
    """Of an archive or a parameter file. Raises ValueError if the record is damaged."""
    for record in (path + SUFFIX, os.path.dirname(os.path.abspath(path)) + SUFFIX):  # noqa: PTH100, PTH120
        if os.path.isfile(record):  # noqa: PTH113 - it is asked for every utterance
            try:
                return dict(json.loads(Path(record).read_bytes()))
            except ValueError, TypeError:
                raise ValueError(f"{record} is damaged; write the features again") from None
    return None


def differences(origin: Origin, extractor: Extractor, states_kind: bool) -> list[str]:
    """The settings that keep such features from serving `extractor`. With `states_kind`, the file answers for that."""
    wanted = json.loads(_as_json(extractor))
    if origin.get("type") != wanted["type"]:
        return [f"the front end {origin.get('type')}, not {wanted['type']}"]
    harmless = {"dither", "kind"} if states_kind else {"dither"}
    if not wanted.get("cmn_window"):
        harmless |= {name for name, step in _ADDED_ON_LOADING.items() if not origin.get(step)}
    return [
        f"{name}={origin[name]}, not {value}"
        for name, value in wanted.items()
        if name not in harmless and origin.get(name, value) != value
    ]


@lru_cache(8)
def _as_json(extractor: Extractor) -> str:
    return json.dumps(to_tree(extractor), indent=1)
