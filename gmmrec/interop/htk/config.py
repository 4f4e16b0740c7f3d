"""HCopy configuration files as front-end settings, and back."""

import logging
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from gmmrec.errors import DataError, UsageError, raise_problems
from gmmrec.features.cepstral.conversion import HCOPY_NAMES, beyond_htk
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.formats.htk.kinds import Kind
from gmmrec.formats.htk.parameters import TICKS_PER_SECOND
from gmmrec.formats.text import numbered_lines
from gmmrec.runtime.storage.files import PathLike
from gmmrec.runtime.storage.records import field_types

# Where HTK's defaults are not the Brno paper's, which FrontEnd has.
_HTK_DEFAULTS = {"window_ms": 25.6, "channels": 20}
_TICKS_PER_MS = TICKS_PER_SECOND // 1000
_USUAL_RATES = (8000, 11025, 16000, 22050, 32000, 44100, 48000)
_FIELDS = {name: field for field, name in HCOPY_NAMES.items()}
_PLP_FIELDS = ("lpc_order", "compression")
_MODULES = (None, "HPARM", "HWAVE", "HCOPY", "HSIGP")
# Supported at HTK's default only, and the qualifier without which the setting has no effect.
_FIXED: dict[str, tuple[Any, str | None]] = {
    "ADDDITHER": (0.0, None), "V1COMPAT": (False, None), "DOUBLEFFT": (False, None), "WARPFREQ": (1.0, None),
    "CEPSCALE": (1.0, None), "USESILDET": (False, None), "SOURCEKIND": ("WAVEFORM", None), "RAWENERGY": (True, "E"),
    "SIMPLEDIFFS": (False, "D"), "DELTAWINDOW": (2.0, "D"), "ACCWINDOW": (2.0, "A"), "THIRDWINDOW": (2.0, "T"),
}  # fmt: skip
# These describe files, messages, the expansion of phones, or the ends of a frequency warp that is not in use.
_WITHOUT_EFFECT = {
    "SOURCEFORMAT", "TARGETFORMAT", "SAVECOMPRESSED", "SAVEWITHCRC", "SAVEBINARY", "BYTEORDER", "NATURALREADORDER",
    "NATURALWRITEORDER", "HEADERSIZE", "KEEPDISTINCT", "EXTENDFILENAMES", "NONUMESCAPES", "TRACE", "FORCEOUT",
    "ALLOWXWRDEXP", "ALLOWCXTEXP", "FORCECXTEXP", "WARPLCUTOFF", "WARPUCUTOFF",
}  # fmt: skip
_SETTING = re.compile(r"""(?:(\w+)\s*:\s*)?(\w+)\s*=\s*("[^"]*"|'[^']*'|[^\s#]+)\s*(?:#.*)?""")
_MAX_INCLUDES = 32
HCOPY_CONFIG, FEATURES_CONFIG = "hcopy.config", "features.config"

logger = logging.getLogger(__name__)


def read_config(
    *paths: PathLike, rate: int | None = None, kind: Kind | None = None, audio_rate: int | None = None
) -> FrontEnd:
    """The front end that HCopy would run with these files, a later one overriding an earlier. Raises DataError.

    HCopy analyses each file at its own rate. Here that is `rate` or SOURCERATE, and failing both `audio_rate`.
    `kind` is a model's, which may add to TARGETKIND what HTK derives on loading features, such as _D_A.
    """
    settings: dict[str, tuple[str, str]] = {}
    problems: list[str] = []
    for path in paths:
        _read_settings(Path(path), settings, problems, [])
    files = ", ".join(map(str, paths))
    values: dict[str, Any] = dict(_HTK_DEFAULTS)
    for name in settings.keys() & _FIELDS.keys():
        text, where = settings[name]
        try:
            values[_FIELDS[name]] = _field_value(_FIELDS[name], text)
        except ValueError as error:
            problems.append(f"{where}: {name} = {text}: {error}")
    for name in ("TARGETKIND", "TARGETRATE"):
        if name not in settings:
            problems.append(f"{files}: {name} is not set; give the config with which HCopy made the features")
    if kind and "kind" in values:
        if not Kind.parse(values["kind"]).gives(kind):
            problems.append(f"{settings['TARGETKIND'][1]}: TARGETKIND {values['kind']} cannot give the model's {kind}")
        elif Kind.parse(values["kind"]) != kind:
            values["kind"] = str(kind)
    if not values.get("kind", "").startswith("PLP"):
        values = {field: value for field, value in values.items() if field not in _PLP_FIELDS}
    elif not values.get("use_power"):
        problems.append(f"{settings['TARGETKIND'][1]}: PLP is supported only with USEPOWER = T")
    problems += _unsupported(settings, values.get("kind", "").split("_"))
    if rate and values.get("rate") not in (None, rate):
        problems.append(f"{settings['SOURCERATE'][1]}: SOURCERATE means {values['rate']} Hz, not the {rate} Hz given")
    raise_problems(sorted(problems))
    known_rate = rate or values.get("rate") or audio_rate
    unknown = "no SOURCERATE, so 8000 Hz is assumed and other audio refused; --rate says what HCopy was given"
    values["rate"] = known_rate or FrontEnd.rate
    try:
        front_end = FrontEnd(**values)
    except UsageError as error:
        message = re.sub(r"\w+", lambda word: HCOPY_NAMES[word[0]] if "_hz" in word[0] else word[0], str(error))
        raise DataError(
            f"{files}: {message}" + ("" if known_rate or "Hz" not in message else f" ({unknown})")
        ) from None
    if not known_rate:
        logger.warning("%s: %s", files, unknown)
    return front_end


def states_rate(*paths: Path) -> bool:
    settings = {"SOURCERATE": ("0", "")}
    for path in paths:
        _read_settings(path, settings, [], [])
    return bool(_field_value("rate", settings["SOURCERATE"][0]))


def read_storage(*paths: PathLike) -> tuple[bool, bool]:
    """Whether HCopy would compress its files, and whether it would add checksums."""
    settings = {"SAVECOMPRESSED": ("F", ""), "SAVEWITHCRC": ("T", "")}
    for path in paths:
        _read_settings(Path(path), settings, [], [])
    for name, supported in (("TARGETFORMAT", "HTK"), ("NATURALWRITEORDER", False)):
        if name in settings and _typed(settings[name][0]) != supported:
            raise DataError(f"{settings[name][1]}: {name} = {settings[name][0]} is not supported in writing features")
    return _typed(settings["SAVECOMPRESSED"][0]) is True, _typed(settings["SAVEWITHCRC"][0]) is True


def format_config(front_end: FrontEnd) -> str:
    """For tools that read WAV files. Every setting is written out, so that nothing rests on HTK's defaults."""
    return "\n".join(["SOURCEKIND = WAVEFORM", "SOURCEFORMAT = WAV", *_setting_lines(front_end), ""])


def parameter_file_configs(front_end: FrontEnd) -> dict[str, str]:
    """By file name: the config for HCopy to write parameter files, and the one for the other tools to read them."""
    # The second keeps the settings of the analysis for gmmrec. Its SOURCERATE is the audio's, not the files' own.
    lines = [f"HWAVE: {line}" if line.startswith("SOURCERATE") else line for line in _setting_lines(front_end)]
    return {
        HCOPY_CONFIG: format_config(as_stored(front_end)),
        FEATURES_CONFIG: "\n".join(["SOURCEFORMAT = HTK", *lines, ""]),
    }


def as_stored(front_end: FrontEnd) -> FrontEnd:
    """HTK stores the static energy, and drops it on loading if the models say _N."""
    return replace(front_end, kind="_".join(part for part in front_end.kind.split("_") if part != "N"))


def _setting_lines(front_end: FrontEnd) -> list[str]:
    if extra := beyond_htk(front_end):
        raise UsageError(f"HTK's front end has nothing like {', '.join(extra)}")
    lines = []
    for field, name in HCOPY_NAMES.items():
        value = getattr(front_end, field)
        if field == "rate":
            value = TICKS_PER_SECOND / value
        elif field.endswith("_ms"):
            value *= _TICKS_PER_MS
        if isinstance(value, bool):
            lines.append(f"{name} = {'T' if value else 'F'}")
        elif value is not None and (front_end.base == "PLP" or field not in _PLP_FIELDS):
            lines.append(f"{name} = {round(value, 9) if isinstance(value, float) else value}")
    return [*lines, "SAVECOMPRESSED = F", "SAVEWITHCRC = F"]


def _read_settings(path: Path, settings: dict[str, tuple[str, str]], problems: list[str], seen: list[Path]) -> None:
    seen.append(path)
    for number, line in numbered_lines(path):
        where = f"{path}:{number}"
        if included := re.match(r'#include\s*"([^"]+)"', line):
            if len(seen) > _MAX_INCLUDES:
                raise DataError(f"{where}: over {_MAX_INCLUDES} included files; do they include each other?")
            _read_settings(path.parent / included[1], settings, problems, seen)
        elif match := _SETTING.fullmatch(line):
            module, name, text = match[1] and match[1].upper(), match[2].upper(), match[3].strip("\"'")
            if module in _MODULES:
                settings[name] = text, where
            elif name not in _WITHOUT_EFFECT:
                problems.append(f"{where}: {module}: {name} is not supported")
        elif not line.startswith("#"):
            problems.append(f"{where}: expected NAME = VALUE, got {line[:60]!r}")


def _typed(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return {"T": True, "TRUE": True, "F": False, "FALSE": False}.get(text.upper(), text.upper())


def _field_value(field: str, text: str) -> Any:
    value, wanted = _typed(text), field_types(FrontEnd)[field]
    if field == "kind":
        Kind.parse(text)
        return value
    if wanted is bool:
        if not isinstance(value, bool):
            raise ValueError("expected T or F")
        return value
    if not (isinstance(value, float) and math.isfinite(value)):
        raise ValueError("expected a number")
    if field == "rate":  # People round the period, as with 226.7 or 227 for 44100 Hz.
        exact = TICKS_PER_SECOND / value if value >= 1 else None
        return exact and next((rate for rate in _USUAL_RATES if abs(rate / exact - 1) < 0.004), round(exact))
    if field.endswith("_hz"):
        return value if value >= 0 else None
    if wanted is int and not value.is_integer():
        raise ValueError("expected a whole number")
    return value / _TICKS_PER_MS if field.endswith("_ms") else wanted(value)


def _unsupported(settings: dict[str, tuple[str, str]], qualifiers: list[str]) -> list[str]:
    problems = []
    for name, (text, where) in settings.items():
        if name in _FIXED:
            default, qualifier = _FIXED[name]
            if _typed(text) not in (default, "ANON") and qualifier in (None, *qualifiers):
                shown = "FT"[default] if isinstance(default, bool) else default
                problems.append(f"{where}: {name} = {text} is not supported, only {shown}")
        elif name not in _FIELDS and name not in _WITHOUT_EFFECT:
            problems.append(f"{where}: {name} is not supported")
    return problems
