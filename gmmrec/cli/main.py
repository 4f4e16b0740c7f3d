"""The `gmmrec` program: finds the command, and turns errors into messages and exit statuses.

A command is a module of this package with a click command named `command`. It imports the rest of gmmrec only when
it runs, which keeps `--help` quick.
"""

import gc
import importlib
import logging
import os
from typing import Any

import click

import gmmrec
from gmmrec.errors import GmmrecError, UsageError
from gmmrec.formats.tables import printable
from gmmrec.runtime.jit.background import background_compilation

COMMANDS = (
    "demo", "predict", "segment", "measure", "train", "adapt", "evaluate", "benchmark", "info",
    "prepare", "validate", "split", "features", "export", "import", "align", "serve", "cache",
)  # fmt: skip


class _Program(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        module = f"gmmrec.cli.{'import_' if name == 'import' else name}"
        return importlib.import_module(module).command if name in COMMANDS else None

    def invoke(self, context: click.Context) -> Any:
        logger, handler = logging.getLogger("gmmrec"), _StandardError()
        level = logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.WARNING if context.params["quiet"] else logging.INFO)
        try:
            return super().invoke(context)
        except UsageError as error:
            raise click.UsageError(_lines(str(error))) from None
        except GmmrecError as error:
            raise click.ClickException(_lines(str(error))) from None
        except BrokenPipeError:
            raise  # As after `| head`; click ends quietly.
        except OSError as error:
            raise click.ClickException(
                _lines(f"{error.filename}: {error.strerror}" if error.filename else str(error))
            ) from None
        except MemoryError:
            raise click.ClickException("out of memory: try fewer --jobs, or a smaller model") from None
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(("warning: " if record.levelno >= logging.WARNING else "") + _lines(record.getMessage()), err=True)


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(gmmrec.__version__, prog_name="gmmrec")
@click.option("-q", "--quiet", is_flag=True, help="Print warnings and errors, but no progress.")
def main(quiet: bool) -> None:
    """Estimate a speaker's gender and age from speech."""


def run() -> None:
    """The process's entry point, which may set what a library must leave alone."""
    # OpenBLAS's idle threads otherwise spin, on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Importing numba makes a great many objects, none of them garbage.
    gc.set_threshold(200_000)
    # Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise it would give each shard's
    # arrays back to the system, and the next shard would fault their pages in again.
    bytes(16 << 20)
    try:
        with background_compilation("gmmrec.cli.warmup"):
            main(prog_name="gmmrec")
    finally:
        gc.freeze()  # Skips the collections at exit.
