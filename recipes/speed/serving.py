"""The HTTP API on loopback: the latency of a 5 s clip, and 2,000 requests from 8 clients, one in ten of them bad."""

import argparse
import http.client
import io
import re
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import soundfile
from timing import GMMREC, OUTPUT_OPTIONS, publish

from gmmrec.audio.noise import seeded
from gmmrec.audio.synthesis import SyntheticSpeaker

CLIENTS = 8

Request = tuple[bytes, dict[str, str]]


def encoded(samples: np.ndarray, rate: int, kind: str = "WAV", coding: str | None = None) -> bytes:
    stream = io.BytesIO()
    soundfile.write(stream, samples, rate, coding, format=kind)
    return stream.getvalue()


def as_form(data: bytes) -> Request:
    head = b'--boundary\r\nContent-Disposition: form-data; name="audio"; filename="voice.wav"\r\n\r\n'
    return head + data + b"\r\n--boundary--\r\n", {"Content-Type": "multipart/form-data; boundary=boundary"}


def good_requests() -> dict[str, Request]:
    speaker = SyntheticSpeaker("f", 30, seeded("serving"))
    wide = encoded(speaker.speak(5, 16000), 16000)
    return {
        "8 kHz WAV": (encoded(speaker.speak(5), 8000), {}),
        "16 kHz WAV": (wide, {}),
        "16 kHz WAV in a form": as_form(wide),
        "44.1 kHz MP3": (encoded(speaker.speak(5, 44100), 44100, "MP3"), {}),
    }


def bad_requests(wav: bytes) -> list[Request]:
    return [
        (b"", {}),
        (b"This is not audio. " * 5000, {}),
        (encoded(np.full(8000, np.nan), 8000, coding="FLOAT"), {}),
        (encoded(np.zeros(121 * 60 * 1000, np.int16), 1000, "FLAC"), {}),  # Small, but over the limit on duration.
        (wav, {"Content-Type": "multipart/form-data; boundary=missing"}),
        (wav, {"Origin": "https://other.example"}),
    ]


def send(address: str, requests: list[Request]) -> list[tuple[int, float]]:
    """Each request's status and milliseconds, over one connection."""
    connection, results = http.client.HTTPConnection(address, timeout=120), []
    for body, headers in requests:
        started = time.perf_counter()
        connection.request("POST", "/predict", body, headers)
        response = connection.getresponse()
        response.read()
        results.append((response.status, 1000 * (time.perf_counter() - started)))
    connection.close()
    return results


def megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def row(title: str, results: list[tuple[int, float]]) -> list[str]:
    times = [milliseconds for status, milliseconds in results if status == 200]
    statuses = ", ".join(f"{count} x {status}" for status, count in sorted(Counter(s for s, _ in results).items()))
    return [title, f"{statistics.median(times):.1f} ms", f"{np.quantile(times, 0.99):.1f} ms", statuses]


def measure(address: str, pid: int, model: str, count: int) -> None:
    settling = count // 5
    kinds = good_requests()
    good, bad = list(kinds.values()), bad_requests(kinds["8 kHz WAV"][0])
    first = send(address, good[:1])[0][1]
    rows = [row(f"one client, {name}", send(address, [request] * (count // 20))) for name, request in kinds.items()]
    mix = [bad[n // 10 % len(bad)] if n % 10 == 9 else good[n % len(good)] for n in range(count)]

    def load(requests: list[Request]) -> list[tuple[int, float]]:
        with ThreadPoolExecutor(CLIENTS) as pool:
            shares = pool.map(lambda client: send(address, requests[client::CLIENTS]), range(CLIENTS))
            return [result for share in shares for result in share]

    load(mix[:settling])  # Every worker's buffers reach their size.
    memory, results, started = [megabytes(pid)], [], time.perf_counter()
    for quarter in np.array_split(np.arange(count), 4):
        results += load([mix[number] for number in quarter])
        memory.append(megabytes(pid))
    rate = count / (time.perf_counter() - started)
    publish(
        "The HTTP API",
        f"`POST /predict` with 5 s of a synthetic voice and the model `{model}`. The clients share the server's cores.",
        ["", "median", "99th percentile", "statuses"],
        [*rows, row(f"{CLIENTS} clients, {count} of all these, one in ten bad", results)],
        f"The first request took {first:.0f} ms. Under load: {rate:.0f} requests a second. Resident memory after "
        f"{settling} requests to settle, then after each {count // 4}: {', '.join(f'{mb:.0f}' for mb in memory)} MB.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[OUTPUT_OPTIONS])
    parser.add_argument("--model", default="default")
    parser.add_argument("--requests", type=int, default=2000)
    arguments = parser.parse_args()
    command = [*GMMREC, "serve", "--model", arguments.model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (url := re.search(r"http://\S+", server.stdout.readline() if server.stdout else "")):
                sys.exit("the server did not start")
            measure(urlsplit(url[0]).netloc, server.pid, Path(arguments.model).name, arguments.requests)
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
