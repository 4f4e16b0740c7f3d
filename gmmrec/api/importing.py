"""Models from other tools, as `gmmrec.Model`s."""

import functools
from collections.abc import Callable
from typing import Any

from gmmrec.api.model import Model, with_methods
from gmmrec.interop import importing
from gmmrec.interop.python import models
from gmmrec.runtime.keywords import public, signature_of


def _giving_methods[**Arguments](function: Callable[Arguments, Any]) -> Callable[Arguments, Model]:
    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def imported(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Model:
        return with_methods(function(*arguments, **keywords))

    imported.__signature__ = signature_of(function).replace(return_annotation=Model)  # type: ignore[attr-defined]
    return public(imported)


import_model = _giving_methods(importing.import_model)
from_hmmlearn = _giving_methods(models.from_hmmlearn)
from_sklearn = _giving_methods(models.from_sklearn)
