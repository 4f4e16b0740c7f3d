import contextlib
import gc
import importlib.util
import logging
from pathlib import Path

import click

from gmmrec.cli.options import age_prior_option, device_option, jobs_option, load_for, model_option
from gmmrec.errors import GmmrecError, UsageError
from gmmrec.runtime.options import available_cores


@click.command("serve", context_settings={"show_default": True})
@model_option
@age_prior_option
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here; the default is this machine only.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="0 takes any free port.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Also answer to this host name.")
@click.option("--max-mb", type=click.FloatRange(0.001, 10_000), default=250, metavar="MB", help="The largest upload.")
@click.option(
    "--max-minutes", type=click.FloatRange(0.001, 1440), default=120, metavar="N", help="The longest recording."
)
@jobs_option
@device_option
@click.option("--open", "open_page", is_flag=True, help="Open the page in a browser.")
def command(
    model: str, host: str, port: int, allow_host: tuple[str, ...], max_mb: float, max_minutes: float,
    jobs: int | None, device: str, open_page: bool, age_prior: str | None,
) -> None:  # fmt: skip
    """Serve a page with a microphone, and an HTTP API."""
    if not host.strip():  # As from an unset variable. To a socket it would mean every interface.
        raise UsageError("--host is empty; give 0.0.0.0 to listen on every interface")
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise GmmrecError("serving needs the web extra: pip install 'gmmrec[web]'")
    from gmmrec.web.server import open_server
    from gmmrec.web.service import Limits, Service

    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # The client is told what is wrong with its form.
    service = Service(
        load_for(model, age_prior), Path(model).name, Limits(round(max_mb * 1e6), 60 * max_minutes), device
    )
    with (
        contextlib.suppress(KeyboardInterrupt),
        open_server(service, host, port, allow_host, jobs or available_cores()) as server,
    ):
        # Commands that end soon collect garbage rarely. This one must keep up with it, but need not revisit imports.
        gc.freeze()
        gc.set_threshold(700)
        click.echo(f"Serving {service.name} at {server.url} (Ctrl+C stops it)")
        if open_page:
            click.launch(server.url)
        server.run()
