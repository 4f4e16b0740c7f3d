"""Keywords of the public functions: declared once, shown by `help` and editors, and checked when given."""

import annotationlib
import difflib
import functools
import inspect
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Concatenate

from gmmrec.errors import KeywordError
from gmmrec.runtime.progress import showing_progress, without_progress

# What librosa, torchaudio, transformers, scipy and scikit-learn call the same things.
RATE_NAMES = ("rate", "sr", "fs", "samplerate", "sample_rate", "sampling_rate")
_OTHER_NAMES = dict.fromkeys(RATE_NAMES, "rate") | {
    "y": "labels",
    "n_jobs": "jobs",
    "num_workers": "jobs",
    "groups": "speakers",
    "verbose": "progress",
    "n_components": "mixtures",
}


def nearest_name(wrong: str, names: Iterable[str]) -> str | None:
    known = list(names)
    if _OTHER_NAMES.get(wrong) in known:
        return _OTHER_NAMES[wrong]
    return next(iter(difflib.get_close_matches(wrong.lower(), known, 1)), None)


def require_known(given: Iterable[str], names: Iterable[str], function: str) -> None:
    known = list(names)
    for name in given:
        if name not in known:
            hint = f"Did you mean {nearest}? " if (nearest := nearest_name(name, known)) else ""
            raise KeywordError(f"{function} has no keyword {name}. {hint}It takes {', '.join(known)}")


def public[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Spell out `**options: Unpack[...]` in the signature, name the right keyword for a wrong one, and obey `progress`.

    `**options: Annotated[Any, ...]` is spelled out too, and takes other names as well. The function itself is not
    given `progress`.
    """
    signature = _spelled_out(signature_of(function))
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if not takes_any:
            require_known(keywords, signature.parameters, function.__name__)
        shown = keywords.pop("progress", True)
        with showing_progress(shown):
            result = function(*arguments, **keywords)
        return without_progress(result) if isinstance(result, Iterator) and not shown else result

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked


def arguments_of[Result, **Arguments](
    source: Callable[Arguments, Any],
) -> Callable[[Callable[..., Result]], Callable[Arguments, Result]]:
    """For a function that hands its arguments on to `source`."""
    return lambda function: _with_parameters(function, signature_of(source).parameters.values())


def method_for[**Arguments, Result](
    source: Callable[Concatenate[Any, Any, Arguments], Result],
) -> Callable[[Callable[..., Result]], Callable[Concatenate[Any, Any, Arguments], Result]]:
    """For a method that calls `source` with itself as the `model`."""
    parameters = [parameter for name, parameter in signature_of(source).parameters.items() if name != "model"]
    itself = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return lambda method: _with_parameters(method, [itself, *parameters])


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """An annotation may name a class that is imported only for type checking, so that start-up need not wait for it."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)


def _with_parameters(function: Any, parameters: Iterable[inspect.Parameter]) -> Any:
    function.__signature__ = signature_of(function).replace(parameters=list(parameters))
    return function


def _spelled_out(signature: inspect.Signature) -> inspect.Signature:
    parameters = []
    for parameter in signature.parameters.values():
        for options in filter(typing.is_typeddict, typing.get_args(parameter.annotation)):
            for name, hint in typing.get_type_hints(options, include_extras=True).items():
                kind, default = typing.get_args(hint)  # As in Annotated[bool, True].
                parameters.append(inspect.Parameter(name, parameter.KEYWORD_ONLY, default=default, annotation=kind))
        if typing.get_origin(parameter.annotation) is not typing.Unpack:
            parameters.append(parameter)
    if all(parameter.name != "progress" for parameter in parameters):
        parameters.append(inspect.Parameter("progress", inspect.Parameter.KEYWORD_ONLY, default=True, annotation=bool))
    return signature.replace(parameters=sorted(parameters, key=lambda parameter: parameter.kind))
