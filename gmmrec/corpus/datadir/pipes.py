"""The ffmpeg commands in wav.scp through which Kaldi, which reads only 16-bit WAV, gets other audio or one channel.

gmmrec never runs them. It knows their exact form, and reads the file that they name.
"""

import re
import shlex
import struct
from dataclasses import replace
from pathlib import Path

from gmmrec.audio.decoders.headers import wav_header
from gmmrec.audio.decoders.opening import implied_coding
from gmmrec.audio.sources import Command, Recording, coding_parts, split_coding

# On a pipe ffmpeg would leave the length out of the header, and Kaldi's wav-to-duration would fail.
_BEFORE = """(t=$(mktemp); trap 'rm "$t"' EXIT; ffmpeg -nostdin -v error"""
_AFTER = ' -f wav -y "$t" && cat "$t") |'
_HTK_HEADER = " -skip_initial_bytes 12"
_QUOTED = r"""[\w@%+=:,./-]+|'[^']*'(?:"'"'[^']*')*"""  # What shlex.quote writes.
_PIPE = re.compile(
    rf"(?:(?P<command>.+) \| )??{re.escape(_BEFORE)}(?P<htk>{_HTK_HEADER})?"
    r"(?: -f (?P<coding>\w+) -ar (?P<rate>[0-9]+)(?: -ac (?P<channels>[1-9][0-9]?))?)?"
    rf" -i (?P<path>{_QUOTED})(?: -af 'pan=mono\|c0=c(?P<channel>[0-9]{{1,2}})')?{re.escape(_AFTER)}"
)
_HEAD_BYTES = 4096


def scp_entry(audio: Recording | Command) -> str:
    """What follows the id in wav.scp."""
    if isinstance(audio, Command):
        return f"{audio} {_pipe('-', '', audio.channel)}" if audio.channel else str(audio)
    head = _head(audio.path)
    if coding := audio.headerless or (head and implied_coding(audio, head)):
        name, rate, channels = coding_parts(coding.replace("ulaw", "mulaw"))
        layout = f" -f {shlex.quote(name)} -ar {shlex.quote(rate)}" + f" -ac {channels}" * (channels > 1)
        return _pipe(audio.path, layout, audio.channel)
    if rate_hz := _htk_rate(audio.path, head):
        return _pipe(audio.path, f"{_HTK_HEADER} -f s16be -ar {rate_hz}", audio.channel)
    # Some names would be taken for a command, an offset into an archive or a coding.
    is_plain = not re.search(r"\||(\s|:[0-9]+)$", audio.path) and not split_coding(audio.path)[1]
    if is_plain and not audio.channel and (not head or ((wav := wav_header(head)) and wav.is_pcm16)):
        return audio.path
    return _pipe(audio.path, "", audio.channel)


def parse_entry(text: str) -> Recording | Command:
    """The audio that a line of wav.scp stands for, with its path as written."""
    if not text.endswith("|"):
        return Recording.parse(text)
    if not (match := _PIPE.fullmatch(text)):
        return Command(text[:-1].strip())
    channel = int(match["channel"]) + 1 if match["channel"] else None
    if match["command"] or match["path"] == "-":
        is_ours = match["command"] and match["path"] == "-" and channel and not match["coding"]
        return Command(match["command"], channel) if is_ours else Command(text[:-1].strip())
    path = match["path"]
    recording = Recording(shlex.split(path)[0] if path[0] == "'" else path, channel)  # shlex is slow on a long list.
    if match["coding"] and not match["htk"]:
        layout = match["rate"] + (f"x{match['channels']}" if match["channels"] else "")
        return replace(recording, headerless=f"{match['coding'].replace('mulaw', 'ulaw')}@{layout}")
    return recording


def _pipe(path: str, layout: str, channel: int | None) -> str:
    choice = f" -af 'pan=mono|c0=c{channel - 1}'" if channel else ""
    return f"{_BEFORE}{layout} -i {shlex.quote(path)}{choice}{_AFTER}"


def _head(path: str) -> bytes:
    """Empty for a file that cannot be read, which `validate` reports."""
    try:
        if not Path(path).is_file():  # Opening a named pipe would wait for its writer.
            return b""
        with Path(path).open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError, ValueError:
        return b""


def _htk_rate(path: str, head: bytes) -> int | None:
    """ffmpeg does not know HTK's waveforms: a count, a period in 100 ns, 2 bytes a sample, kind 0, and the samples."""
    if head[8:12] != b"\0\2\0\0":
        return None
    count, period = struct.unpack_from(">II", head)
    return round(1e7 / period) if period and Path(path).stat().st_size == 12 + 2 * count else None
