"""The way in to everything that needs PyTorch, which the core install lacks."""

import importlib
import re
from typing import Any

from gmmrec.errors import GmmrecError, UsageError


def require_torch(purpose: str, library: str = "torchaudio") -> None:
    try:
        for name in ("torch", library):
            importlib.import_module(name)
    except ImportError as error:
        raise GmmrecError(
            f"{purpose} needs the torch extra ({error}). Install it from gmmrec's folder: pip install '.[torch]'"
        ) from None
    except (OSError, RuntimeError) as error:
        raise GmmrecError(
            f"{purpose} needs torch and {library}, which are installed but do not load ({error}). They must be "
            f"builds of one kind: pip install --force-reinstall torch {library}"
        ) from None


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise UsageError(f"unknown device {name!r}: choose auto, cpu, cuda or cuda:N")


def choose_device(name: str) -> Any:
    """The torch.device that `--device NAME` means."""
    import torch

    check_device_name(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise UsageError(f"there is no device {name}: PyTorch sees {count} CUDA devices. Use --device cpu")
    return device
