"""Headers that lie and inputs past a limit, in a process with little memory and CPU time to spare."""

import json
import struct
import subprocess
import sys

import pytest

from gmmrec.interop.limits import MAX_FILE_BYTES

CAPPED = """
import json, resource, sys, time
from click.testing import CliRunner
from gmmrec.cli.main import main

def run(arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    return result.exit_code, result.output

warm_up, *commands = json.load(sys.stdin)
run(warm_up)
import gmmrec.interop.importing, kaldiio
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (200 << 20), -1))
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20, -1))
print(json.dumps([run(arguments) for arguments in commands]))
"""
HUGE = 2**31 - 1
HMM = b"~o <VECSIZE> %d <USER> ~h a <BEGINHMM> <NUMSTATES> 3 <STATE> 2 <NUMMIXES> %d "
GAUSSIAN = b"<MIXTURE> 1 1 <MEAN> 8000" + b" 1" * 8000 + b"<VARIANCE> 8000" + b" 1" * 8000
# A file's start, the size that it is padded to without taking room, and the message.
FEATURES = {
    "frames.mfc": (struct.pack(">iihH", HUGE, 100000, 156, 8966), 999, "header promises"),
    "negative.mfc": (struct.pack(">iihH", -5, 100000, 156, 8966), 999, "not a big-endian HTK"),
    "long.mfc": (struct.pack(">iihH", 7_000_000, 100000, 156, 8966), 12 + 156 * 7_000_000, "over the limit"),
    "rows.ark": (b"a \0BFM " + struct.pack("<bibi", 4, HUGE, 4, 39), 999, "header promises"),
    "empty.ark": (b"a \0BFM " + struct.pack("<bibi", 4, HUGE, 4, 0), 999, "header promises"),
    "packed.ark": (b"a \0BCM " + struct.pack("<ffii", 0, 1, 10**5, 10**5), 999, "header promises"),
    "long.ark": (b"a \0BFM " + struct.pack("<bibi", 4, 7_000_000, 4, 39), 1 << 31, "over the limit"),
    "endless.ark": (b"a [ 1 ", 1 << 30, "lacks its closing"),
}
MODELS = {
    "mixtures.mmf": (HMM % (39, HUGE), 0, "limit is 8192 Gaussians"),
    "dimension.mmf": (HMM % (HUGE, 2), 0, "expected 1 to 8191 values"),
    "defunct.mmf": (HMM % (8000, 8192) + GAUSSIAN, 0, "over the limit"),
    "binary.mmf": (b'~o:\x06\x1f\x00<USER>~v "v":\x15\x1f\x00', 0, "the file ends within"),
    "large.mmf": (b"~o", MAX_FILE_BYTES + 1, "over the limit of 256 MB"),
    "weights.dubm": (b"\0B<DiagGMM> <WEIGHTS> FV " + struct.pack("<bi", 4, HUGE), 999, "header promises"),
    "mixtures.dubm": (b"\0B<DiagGMM> <WEIGHTS> FV " + struct.pack("<bi", 4, 9000), 40000, "over the limit of 8192"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_lying_and_oversized_files_are_refused(synthetic, gender_model, tmp_path):
    for name, (start, size, _) in (FEATURES | MODELS).items():
        with (tmp_path / name).open("wb") as stream:
            stream.write(start)
            stream.truncate(size or None)
    commands = [["predict", name, "--model", str(gender_model), "-j1"] for name in (f"{synthetic}/f1.htk", *FEATURES)]
    commands += [["import", name, "-o", "model"] for name in MODELS]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], input=json.dumps(commands), cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for (name, (*_, message)), (status, output) in zip(
        (FEATURES | MODELS).items(), json.loads(done.stdout), strict=True
    ):
        assert status == 1
        assert name in output
        assert message in output
