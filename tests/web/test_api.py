import http.client
import io
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import gmmrec


@pytest.fixture(scope="module")
def client(server):
    import httpx

    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        yield client


def encoded(samples, rate, kind):
    stream = io.BytesIO()
    soundfile.write(stream, samples, rate, format=kind)
    return stream.getvalue()


def refusal(response, status):
    assert (response.status_code, response.json()["status"]) == (status, "error"), response.text
    return response.json()["message"]


def test_it_listens_on_loopback_and_is_healthy(server, client):
    assert urlsplit(server.url).hostname == "127.0.0.1"
    assert client.get("/health").json() == {"status": "ok", "version": gmmrec.__version__}


@pytest.mark.parametrize(
    ("name", "status"),
    [
        *((name, "ok") for name in ("woman.wav", "man.flac", "man.sph", "man.ul")),
        ("talk.ogg", "several_speakers"),
        ("silence.wav", "no_speech"),
        ("short.wav", "too_short"),
        ("notes.txt", "error"),
    ],
)
def test_answers_are_the_command_lines(client, cli, clips, served_model, monkeypatch, name, status):
    monkeypatch.chdir(clips)
    printed = cli("predict", name, "--model", served_model, "--format", "jsonl", status=int(status == "error"))
    expected, data = json.loads(printed.stdout), (clips / name).read_bytes()
    assert expected["status"] == status
    for response in (
        client.post("/predict", params={"id": name}, content=data),
        client.post("/predict", files={"audio": (name, data)}),
        client.post("/predict", files={"file": (name, data)}, data={"comment": "any"}),
    ):
        assert (response.status_code, response.json()) == (422 if status == "error" else 200, expected)


@pytest.mark.parametrize(("name", "labels"), [("talk.ogg", {"f", "m"}), ("man.ul", {"m"})])
def test_segments_are_the_command_lines(client, cli, clips, served_model, name, labels):
    printed = cli("segment", clips / name, "--model", served_model, "--format", "jsonl").stdout
    segments = client.post("/segment", files={"audio": (name, (clips / name).read_bytes())}).json()
    assert segments == [json.loads(line) for line in printed.splitlines()]
    assert {segment["label"] for segment in segments} - {"no_speech"} == labels


@pytest.mark.parametrize("name", ["voice.webm", "voice.m4a"])
def test_formats_that_need_ffmpeg_get_the_same_answer_and_leave_nothing(
    client, server, clips, served_model, tmp_path, name, ffmpeg
):
    subprocess.run([ffmpeg, "-v", "error", "-i", clips / "woman.wav", tmp_path / name], check=True)
    answer = client.post("/predict", params={"id": tmp_path / name}, content=(tmp_path / name).read_bytes()).json()
    assert answer == gmmrec.predict(tmp_path / name, served_model).as_json() and answer["status"] == "ok"
    assert list(server.home.iterdir()) == []


def test_curls_default_content_type_is_not_taken_for_a_form(client, clips):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = client.post("/predict", content=(clips / "woman.wav").read_bytes(), headers=headers).json()
    assert (answer["id"], answer["gender"]) == ("-", "f")


def test_requests_side_by_side_get_their_own_answers(client, clips):
    def ask(name):
        return client.post("/predict", params={"id": name}, content=(clips / name).read_bytes()).json()

    names = ["woman.wav", "man.flac", "notes.txt", "silence.wav"]
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, names * 12)) == [ask(name) for name in names] * 12


def test_a_request_names_no_path_and_no_command(client, server, clips):
    path, command = str(clips / "woman.wav"), f"touch {server.home / 'ran'} |"
    playlist = f"ffconcat version 1.0\nfile '{path}'\n"
    for text in (path, command, json.dumps({"path": path}), playlist):
        refusal(client.post("/predict", content=text), 422)
        assert "empty" in refusal(client.post("/predict", params={"id": text}), 422)
    assert not (server.home / "ran").exists()
    assert client.get("/%2e%2e/app.py").status_code == client.get("/static/page.js").status_code == 404


def test_nothing_is_left_in_the_cache_or_the_temporary_folder(client, server, clips):
    for path in ("/predict", "/page/analysis"):
        assert client.post(path, files={"audio": ("talk.ogg", (clips / "talk.ogg").read_bytes())}).status_code == 200
    assert list(server.home.iterdir()) == []


def test_an_upload_declared_too_large_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=20)
    connection.request("POST", "/predict", headers={"Content-Length": "3000001"})
    response = connection.getresponse()
    assert (response.status, "3 MB" in json.load(response)["message"]) == (413, True)
    connection.close()


def test_an_upload_of_undeclared_size_is_cut_off_at_the_limit(client):
    assert "3 MB" in refusal(client.post("/predict", content=iter([bytes(1 << 20)] * 4)), 413)


@pytest.mark.parametrize("path", ["/predict", "/segment", "/page/analysis", "/page/wav"])
def test_a_small_file_that_is_too_long_is_refused(client, path):
    assert "1 min" in refusal(client.post(path, content=encoded(np.zeros(61 * 8000), 8000, "FLAC")), 413)


def test_a_form_needs_exactly_one_file(client):
    for request in (
        {"files": [("audio", ("a.wav", b"1")), ("audio", ("b.wav", b"2"))]},
        {"files": {"audio": (None, "voice.wav")}},
        {"content": b"junk", "headers": {"Content-Type": "multipart/form-data"}},
        {"content": b"junk", "headers": {"Content-Type": "multipart/form-data; boundary=x"}},
    ):
        assert "curl -F" in refusal(client.post("/predict", **request), 400)


def test_uploads_that_break_off_do_not_use_the_server_up(server, client, clips):
    address = urlsplit(server.url)
    for _ in range(20):
        with socket.create_connection((address.hostname, address.port)) as connection:
            connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nRIFF")
    assert client.post("/predict", content=(clips / "woman.wav").read_bytes()).status_code == 200


@given(
    st.sampled_from(["woman.wav", "man.flac", "man.sph"]),
    st.dictionaries(st.integers(4, 80), st.integers(0, 255), max_size=3),
    st.integers(81, 9000),
    st.text(max_size=10),
)
def test_damaged_files_never_cause_a_server_error(client, clips, name, changes, length, label):
    data = bytearray((clips / name).read_bytes()[:length])
    for place, value in changes.items():
        data[place] = value
    response = client.post("/page/analysis", params={"id": label}, content=bytes(data))
    assert response.status_code in (200, 413, 422)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:8000"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "192.0.2.1"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_and_names_are_refused(client, clips, headers):
    refusal(client.post("/predict", content=(clips / "woman.wav").read_bytes(), headers=headers), 403)
    refusal(client.get("/model", headers=headers), 403)


def test_its_own_names_and_links_to_the_page_are_accepted(client):
    for host in ("localhost", "LOCALHOST:9000", "[::1]:8000"):
        assert client.get("/health", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status_code == 200 and "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_turns_come_by_person_on_request(client, clips):
    data = (clips / "talk.ogg").read_bytes()
    turns = client.post("/segment", params={"speakers": "auto"}, content=data).json()
    assert [turn["speaker"] for turn in turns if turn["label"] != "no_speech"] == ["speaker1", "speaker2"]
    assert client.post("/segment", params={"speakers": "0"}, content=data).is_client_error


def test_the_description_covers_the_answers(client, clips, served_model):
    description = client.get("/openapi.json").json()
    assert set(description["paths"]) == {"/predict", "/segment", "/model", "/health"}
    assert "multipart/form-data" in description["paths"]["/predict"]["post"]["requestBody"]["content"]
    answer = client.post("/predict", content=(clips / "woman.wav").read_bytes()).json()
    assert {*answer, "message", "channel", "speakers", "at_least", "seconds"} == set(
        description["components"]["schemas"]["Prediction"]["properties"]
    )
    model = client.get("/model")
    assert model.json()["limits"] == {"bytes": 3_000_000, "seconds": 60}
    assert str(served_model.parent) not in model.text


def test_a_port_in_use_is_explained(server, cli, served_model):
    result = cli("serve", "--model", served_model, "--port", urlsplit(server.url).port, status=1)
    assert "cannot listen" in result.stderr and "--port" in result.stderr


def test_an_empty_host_does_not_mean_every_interface(cli):
    assert "--host is empty" in cli("serve", "--host", "", "--model", "no-such-model", status=2).stderr


def test_ages_can_be_asked_about_under_a_prior(serving, served_model, clips):
    import httpx

    audio = (clips / "woman.wav").read_bytes()
    expected = gmmrec.load(served_model).with_age_prior("30-79").predict(audio, at_least=[18, 60])
    with (
        serving("--model", served_model, "--age-prior", "30-79") as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
    ):
        answer = client.post("/predict?at_least=18&at_least=60", content=audio).json()
        assert (answer["at_least"], answer["age"]) == ({"18": 1, "60": expected.at_least["60"]}, expected.age)
        assert "an age in years" in refusal(client.post("/predict?at_least=old", content=audio), 422)
