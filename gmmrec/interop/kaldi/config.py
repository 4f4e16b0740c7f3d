"""Kaldi's mfcc.conf as front-end settings, and back."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gmmrec.errors import DataError, UsageError, raise_problems
from gmmrec.features.kaldi_frontend import KaldiFrontEnd
from gmmrec.formats.text import numbered_lines
from gmmrec.runtime.settings import override
from gmmrec.runtime.storage.files import PathLike
from gmmrec.runtime.storage.records import field_types

_OF_LATER_PROGRAMS = ("delta_order", "delta_window", "cmn_window")
_WITHOUT_EFFECT = (
    "allow_downsample", "allow_upsample", "debug_mel", "max_feature_vectors", "min_duration", "output_format",
    "print_args", "verbose", "vtln_high", "vtln_low", "write_utt2dur",
)  # fmt: skip
_FIXED = {"vtln_warp": r"1(\.0*)?", "channel": "-1"}


def is_kaldi_config(path: PathLike) -> bool:
    """An mfcc.conf with only comments is a valid one; an HTK config cannot be."""
    return all(line.startswith(("--", "#")) and "#include" not in line for _, line in numbered_lines(Path(path)))


def read_kaldi_config(*paths: PathLike) -> KaldiFrontEnd:
    """What compute-mfcc-feats would compute with these files. Raises DataError."""
    kinds = {name: kind for name, kind in field_types(KaldiFrontEnd).items() if name not in _OF_LATER_PROGRAMS}
    changes: dict[str, Any] = {}
    problems = []
    for path in paths:
        for number, line in numbered_lines(Path(path)):
            option, has_value, text = (part.strip() for part in line.partition("#")[0].partition("="))
            name = option.removeprefix("--").lower().replace("-", "_")
            if not option or name in _WITHOUT_EFFECT or (name in _FIXED and re.fullmatch(_FIXED[name], text)):
                continue
            if not option.startswith("--"):
                problems.append(f"{path}:{number}: expected --option=value, got {line[:60]!r}")
            elif name == "sample_frequency":
                changes["rate"] = re.sub(r"\.0*$", "", text)
            elif name not in kinds or name == "rate":
                problems.append(f"{path}:{number}: {option}{has_value}{text} is not supported")
            else:
                changes[name] = {"": "true", "1": "true", "0": "false"}.get(text, text) if kinds[name] is bool else text
    raise_problems(problems)
    try:
        return override(KaldiFrontEnd(), changes)
    except UsageError as error:
        raise DataError(f"{', '.join(map(str, paths))}: {error}") from None


def format_kaldi_config(front_end: KaldiFrontEnd) -> str:
    options = {name: value for name, value in asdict(front_end).items() if name not in _OF_LATER_PROGRAMS}
    options["sample_frequency"] = options.pop("rate")
    return "".join(f"--{name.replace('_', '-')}={str(value).lower()}\n" for name, value in sorted(options.items()))
