"""Downloads, from a mock hub on the loopback interface."""

import errno
import hashlib
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from gmmrec import ModelError
from gmmrec.features.encoder import sources
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from tests.features.encoder.material import CONFIG, random_tensors, rows, safetensors_bytes, speech

NAME, COMMIT = sources.DEFAULT_ENCODER, sources.DEFAULT_REVISION


class Hub(ThreadingHTTPServer):
    """Serves every repository but `nobody/nothing`, and sends the weights from another address as the real one does."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.weights = f"http://127.0.0.1:{self.server_port}", safetensors_bytes(random_tensors())
        self.tag = hashlib.sha256(self.weights).hexdigest()
        self.requests = self.sent = 0
        self.total_limit = self.reply_limit = sys.maxsize  # Bytes of the weights, after which the connection drops.
        self.serves_ranges = True
        self.at_the_limit = lambda: None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests += 1
        if "nobody/nothing" in self.path:
            self.reply(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif self.path.endswith("config.json"):
            self.reply(200, json.dumps(CONFIG).encode(), {"ETag": "1" * 40})
        elif self.path.endswith("model.safetensors"):
            facts = {"X-Linked-Etag": hub.tag, "X-Linked-Size": len(hub.weights)}
            self.reply(302, b"", facts | {"Location": f"http://localhost:{hub.server_port}/blob"})
        elif hub.serves_ranges and "Range" in self.headers:
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            facts = {"Content-Range": f"bytes {first}-{last}/{len(hub.weights)}"}
            self.reply(206, hub.weights[first : last + 1], facts)
        else:
            self.reply(200, hub.weights, {})

    do_HEAD = do_GET

    def reply(self, status, body, headers):
        hub = self.server
        self.send_response(status)
        for name, value in (headers | {"X-Repo-Commit": COMMIT, "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            if self.path == "/blob":
                body = body[: min(hub.reply_limit, hub.total_limit - hub.sent)]
                hub.sent += len(body)
            self.wfile.write(body)
            if hub.sent == hub.total_limit:
                hub.at_the_limit()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(home, constants, monkeypatch):
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server
        server.shutdown()


@pytest.fixture
def pinned(folder):
    """As a model holds it that was trained elsewhere on the hub's weights."""
    return replace(EncoderFrontEnd(str(folder)).pinned(), encoder=NAME, encoder_revision=COMMIT)


@pytest.fixture
def answers(folder):
    """Asserts that a front end gives what the same weights give from a folder."""
    expected = rows(EncoderFrontEnd(str(folder)), speech(1))[0]
    return lambda front_end: np.testing.assert_array_equal(rows(front_end, speech(1))[0], expected)


def kept(home):
    return list(home.rglob("model.safetensors"))


def test_only_the_needed_tensors_are_fetched_and_only_once(hub, pinned, answers, new_run, caplog):
    with caplog.at_level(logging.WARNING, "gmmrec"):
        answers(pinned)
        assert hub.sent < 0.67 * len(hub.weights)  # Five layers of eight.
        hub.requests = 0
        new_run()
        answers(pinned)
    assert hub.requests == 0
    assert caplog.text.count(f"downloading the encoder {NAME} (1 MB)") == 1


def test_the_default_encoder_is_pinned_before_its_first_download(hub, pinned, folder, monkeypatch):
    with pytest.raises(ModelError, match="wrong checksum"):
        EncoderFrontEnd().pinned()
    monkeypatch.setitem(sources._DEFAULT_CHECKSUMS, 5, pinned.checksum[2:])
    hub.sent = 0
    assert EncoderFrontEnd().pinned() == pinned
    assert hub.sent < 0.67 * len(hub.weights)


def test_the_default_weights_serve_from_a_folder_and_from_the_hub_alike(hub, pinned, folder, answers, monkeypatch):
    monkeypatch.setitem(sources._DEFAULT_CHECKSUMS, 5, pinned.checksum[2:])
    with monkeypatch.context() as patch:
        patch.setenv("GMMREC_ENCODER", str(folder))
        assert EncoderFrontEnd().pinned() == pinned
        answers(pinned)
    assert hub.requests == 0
    trained_on_the_folder = EncoderFrontEnd(str(folder)).pinned()
    shutil.rmtree(folder)
    answers(trained_on_the_folder)


def test_a_download_is_a_folder_to_take_offline(hub, home, pinned, answers, new_run, tmp_path, monkeypatch):
    answers(pinned)
    assert b'"encoder.layers.4.' in kept(home)[0].read_bytes()  # Other programs need the checkpoint's own names.
    monkeypatch.setenv("GMMREC_ENCODER", str(shutil.move(kept(home)[0].parent, tmp_path / "carried")))
    hub.requests = 0
    new_run()
    answers(pinned)
    assert hub.requests == 0


def test_an_unknown_encoder_is_fetched_whole_and_held_to_the_hubs_checksum(hub, home, pinned):
    whole, hub.weights = hub.weights, hub.weights[:-1] + b"?"
    with pytest.raises(ModelError, match="wrong checksum"):
        EncoderFrontEnd("someone/other").pinned()
    assert not kept(home)
    hub.weights = whole
    assert EncoderFrontEnd("someone/other").pinned() == replace(pinned, encoder="someone/other")
    hub.requests = 0
    assert EncoderFrontEnd("someone/other", layers=(7,)).pinned().encoder_revision == COMMIT
    assert hub.requests == 0


@pytest.mark.parametrize("whole_file", [False, True])
def test_wrong_weights_are_refused_and_deleted(hub, home, pinned, answers, whole_file):
    front_end = replace(pinned, checksum=hub.tag) if whole_file else pinned
    right, hub.weights = hub.weights, safetensors_bytes(random_tensors(1))
    hub.tag = hashlib.sha256(hub.weights).hexdigest()
    with pytest.raises(ModelError, match="wrong checksum, and was deleted"):
        answers(front_end)
    assert not kept(home) and not list(home.rglob("*.part"))
    hub.weights = right
    answers(front_end)


def test_a_file_in_the_hubs_own_cache_serves_only_if_it_is_right(hub, home, pinned, answers, new_run):
    weights = home / "hub" / f"models--{NAME.replace('/', '--')}" / "snapshots" / COMMIT / "model.safetensors"
    weights.parent.mkdir(parents=True)
    for content, is_fetched in ((hub.weights, False), (safetensors_bytes(random_tensors(1)), True)):
        weights.write_bytes(content)
        new_run()
        answers(replace(pinned, checksum=hub.tag))
        assert (hub.sent > 0) == is_fetched


def test_a_kept_download_that_is_damaged_is_fetched_again(hub, home, pinned, answers, new_run):
    answers(pinned)
    (weights,) = kept(home)
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-4] + bytes(4))
    new_run()
    answers(pinned)
    assert weights.read_bytes() == whole


@pytest.mark.parametrize("share", [0.005, 0.3, 0.62])  # In the table of contents, the first span and the second.
def test_a_failed_download_goes_on_where_it_stopped(hub, home, pinned, answers, share):
    hub.total_limit = int(share * len(hub.weights))
    with pytest.raises(ModelError, match=rf"(?s)could not be downloaded.*hf download {NAME} .* --revision {COMMIT}"):
        answers(pinned)
    assert not kept(home)
    hub.total_limit = sys.maxsize
    answers(pinned)
    assert hub.sent < 0.68 * len(hub.weights)


def test_a_connection_that_keeps_dropping_still_gets_there(hub, pinned, answers):
    hub.reply_limit = 100_000
    answers(pinned)


def test_a_killed_download_goes_on_where_it_stopped(hub, home, pinned, answers):
    script = f"from gmmrec.features.encoder.frontend import *; {pinned!r}.prepare(Runtime())"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    variables |= {"HF_HOME": str(home), "HF_ENDPOINT": hub.url, "HF_HUB_DISABLE_TELEMETRY": "1"}

    def kill_once_written():
        while process.poll() is None and sum(part.stat().st_size for part in home.rglob("*.part")) < 500_000:
            threading.Event().wait(0.01)
        process.kill()

    hub.total_limit, hub.at_the_limit = 700_000, kill_once_written
    process = subprocess.Popen([sys.executable, "-c", script], env=variables, stderr=subprocess.DEVNULL)
    assert process.wait() == -9 and not kept(home)
    hub.total_limit, hub.sent = sys.maxsize, 0
    answers(pinned)
    assert hub.sent < 0.67 * len(hub.weights) - 400_000


def test_runs_that_start_together_download_once(hub, pinned):
    with ThreadPoolExecutor(3) as pool:
        assert len({found.weights for found in pool.map(lambda _: pinned.source().find(), range(3))}) == 1
    assert hub.sent < 0.67 * len(hub.weights)


@pytest.mark.parametrize("foreseen", [True, False])
def test_a_full_disk_is_named(hub, home, pinned, answers, monkeypatch, foreseen):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(ModelError, match=r"1 MB cannot be written.*No space.*HF_HOME"):
        usage = shutil.disk_usage(home)._replace(free=1000)
        patch.setattr(*((shutil, "disk_usage", lambda path: usage) if foreseen else (os, "fsync", full)))
        answers(pinned)
    assert not kept(home)
    answers(pinned)


def test_a_server_without_ranges_is_named(hub, pinned, answers):
    hub.serves_ranges = False
    with pytest.raises(ModelError, match="does not serve byte ranges"):
        answers(pinned)


def test_offline_the_message_says_what_to_fetch(hub, pinned, answers, constants, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=f"hf download {NAME} .* --revision {COMMIT}"):
        answers(pinned)
    assert hub.requests == 0


@pytest.mark.parametrize(("name", "message"), [("nobody/nothing", "no such model"), ("../x", "not a Hugging Face id")])
def test_a_wrong_name_is_refused(hub, name, message):
    with pytest.raises(ModelError, match=message):
        EncoderFrontEnd(name).pinned()


def test_a_timeout_that_means_for_ever_does_no_harm(hub, pinned, answers, constants, monkeypatch):
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        monkeypatch.setattr(constants, name, 2_000_000_000)
    answers(pinned)
    assert hub.requests
