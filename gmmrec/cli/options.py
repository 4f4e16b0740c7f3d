"""Options that several commands share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gmmrec.errors import GmmrecError

if TYPE_CHECKING:
    from gmmrec.model.model import Model

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
PLOT_FORMATS = click.Choice(["pdf", "png", "svg"])

model_option = click.option(
    "--model", default="default", metavar="MODEL", help="A model file, or a bundled model: default or accurate."
)
channel_option = click.option(
    "--channel", metavar="N|each|mix",
    help="Take this channel, counted from 1, or each on its own, or their mix. [default: each, if the voices differ]",
)  # fmt: skip
age_prior_option = click.option(
    "--age-prior", metavar="AGES|FILE",
    help="The ages to expect: a range such as 18-65, ages with commas between, or a file that lists them.",
)  # fmt: skip
feats_option = click.option("--use-feats", is_flag=True, help="Read feats.scp even where there is audio.")
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1, 1024), metavar="N", help="Threads. [default: all cores]"
)
device_option = click.option(
    "--device",
    default="auto",
    help="Where an encoder runs: cpu, cuda or cuda:N. [default: CUDA if there is one]",
    show_default=False,
)
commands_option = click.option("--allow-commands", is_flag=True, help="Run the shell commands in wav.scp or feats.scp.")
kind_option = click.option("--features", "kind", metavar="KIND", help="An HTK parameter kind. [default: MFCC_0_D_A]")
rate_option = click.option(
    "--rate", type=click.IntRange(1), metavar="HZ",
    help="The rate to analyse at. [default: 8000; with an HCopy config, the audio's]",
)  # fmt: skip

_RUNTIME_OPTIONS = {
    "jobs": jobs_option,
    "cache": click.option(
        "--cache/--no-cache",
        default=None,
        help="Keep features on disk for the next run. [default: only when training or evaluating]",
    ),
    "scheduler": click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
    "device": device_option,
    "allow_commands": commands_option,
}


class TakingAudio(click.Command):
    """A command for which -#CODING@RATE, headerless audio on standard input, is an argument and not an option."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        if piped := [each for each in args if each.startswith("-#") and "--" not in args]:
            args = [*(each for each in args if each not in piped), "--", *piped]
        return super().parse_args(context, args)


def load_for(model: str, age_prior: str | None) -> Model:
    """The model, for the population that --age-prior describes."""
    from gmmrec.model.model import load

    return load(model) if age_prior is None else load(model).with_age_prior(age_prior)


def output_option(metavar: str, description: str, kind: Any = FOLDER) -> Callable[[Any], Any]:
    return click.option("-o", "--output", required=True, type=kind, metavar=metavar, help=description)


def spare_other_files(model: Path) -> None:
    """With the model's name forgotten after -o, the next argument would be taken for it: a sheet, or a config."""
    import zipfile

    from gmmrec.runtime.storage.archive import HEADER

    is_taken = model.is_file() and model.stat().st_size and model.suffix != ".gmmrec"
    if is_taken and not (zipfile.is_zipfile(model) and zipfile.Path(model, HEADER).exists()):
        raise click.UsageError(f"{model} exists and is not a gmmrec model, so it is left as it is")


def check_model_output(output: Path) -> None:
    spare_other_files(output)
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):  # Found out now, not after hours of training.
        raise GmmrecError(f"{output}: cannot write in {folder}")


def spare_other_kinds(*suffixes: str) -> Callable[[click.Context, click.Parameter, Path | None], Path | None]:
    """For an option that names a file to write. With the name forgotten, the next argument would be taken for it."""

    def check(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
        if path and path.is_file() and path.stat().st_size and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"{path} exists and does not end in {suffixes[0]}, so it is left as it is")
        return path

    return check


predictions_option = click.option(
    "--predictions", type=FILE, metavar="FILE.csv", callback=spare_other_kinds(".csv"),
    help="Write a row for each utterance, with its file, speaker, labels and answer.",
)  # fmt: skip


def runtime_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `Runtime`, and pass those that were given as the dict `runtime`."""

    @functools.wraps(function)
    def gathered(**arguments: Any) -> None:
        given = {name: value for name in _RUNTIME_OPTIONS if (value := arguments.pop(name)) is not None}
        function(runtime=given, **arguments)

    return functools.reduce(lambda command, option: option(command), reversed(_RUNTIME_OPTIONS.values()), gathered)  # type: ignore[arg-type]


def _read_settings(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"expected NAME=VALUE, got {wrong[0]!r}")
    return {name.replace("-", "_"): value for name, _, value in (pair.partition("=") for pair in pairs)}


settings_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=_read_settings,
    help="Any other setting of the system or its front end; `gmmrec info --system NAME` lists them.",
)  # fmt: skip
