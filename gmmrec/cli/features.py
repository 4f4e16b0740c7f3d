from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import (
    FILE,
    channel_option,
    feats_option,
    kind_option,
    output_option,
    rate_option,
    runtime_options,
    settings_option,
)


@click.command("features")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@output_option("FOLDER", "The folder to write. It becomes a data directory.")
@click.option("--to", "toolkit", type=click.Choice(["htk", "kaldi"]), default="htk", show_default=True)
@click.option("--model", metavar="MODEL", help="Use this model's front end.")
@click.option("--config", "configs", multiple=True, type=FILE, help="Use this HCopy config or mfcc.conf.")
@rate_option
@kind_option
@settings_option
@click.option("--compress", is_flag=True, help="Store lossily: HTK's _C, or Kaldi's CM.")
@click.option("--checksum", is_flag=True, help="For HTK: add its checksum, _K.")
@click.option("--text", is_flag=True, help="For Kaldi: write a text archive.")
@click.option("--task", help="For HTK: also write labels.mlf, with the classes of this task.")
@click.option("--force", is_flag=True, help="Replace features and lists that are already in FOLDER.")
@channel_option
@feats_option
@runtime_options
def command(
    inputs: tuple[str, ...], output: Path, model: str | None, configs: tuple[Path, ...], rate: int | None,
    kind: str | None, settings: dict[str, Any], force: bool, channel: str | None, use_feats: bool,
    runtime: dict[str, Any], **storage: Any,
) -> None:  # fmt: skip
    """Write features as HTK parameter files with a script file, or as a Kaldi archive with feats.scp.

    INPUT is an audio file, a folder of them, a script file, or a data directory, whose labels are carried over.
    Ready-made features are converted.
    """
    from gmmrec.corpus.inputs.resolving import read_inputs, select_sources
    from gmmrec.features.cepstral.frontend import FrontEnd
    from gmmrec.features.ready_made.loading import probe_features
    from gmmrec.interop.configs import read_front_end
    from gmmrec.interop.feature_files import Storage, write_features
    from gmmrec.interop.htk.config import read_storage
    from gmmrec.runtime.options import Runtime
    from gmmrec.runtime.settings import override

    if model and (configs or rate or kind or settings):
        raise click.UsageError("--model fixes the front end: leave out --config, --rate, --features and --set")
    where = Runtime(**runtime)
    utterances = select_sources(read_inputs(inputs), channel, use_feats, where)
    if not utterances:
        raise click.ClickException("the inputs hold no utterances")
    if channel and any(output.is_dir() and Path(name).is_dir() and output.samefile(name) for name in inputs):
        raise click.UsageError("with --channel the features no longer match the input's lists: choose another folder")
    changes = settings | ({"kind": kind} if kind else {})
    if model:
        from gmmrec.model.assumed_rate import require_fitting_rate
        from gmmrec.model.model import load

        require_fitting_rate(loaded := load(model), (u.audio for u in utterances), where.allow_commands)
        front_end = loaded.recogniser.front_end
    elif configs:
        front_end = read_front_end(configs, rate, utterances=utterances, allow_commands=where.allow_commands)
        front_end = override(front_end, changes)
        if storage["toolkit"] == "htk" and isinstance(front_end, FrontEnd):
            compress, checksum = read_storage(*configs)
            storage |= {"compress": storage["compress"] or compress, "checksum": storage["checksum"] or checksum}
    else:
        changes |= {"rate": rate} if rate else {}
        has_audio = any(utterance.audio for utterance in utterances)
        front_end = override(FrontEnd(), changes) if has_audio else probe_features(utterances, changes, where)
    failures = write_features(utterances, front_end, output, Storage(**storage), where, force)
    click.echo(f"wrote {output}: {len(utterances) - failures} utterances", err=True)
    if failures:
        raise click.ClickException(f"{failures} of the inputs gave no features")
