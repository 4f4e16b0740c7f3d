import contextlib
import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.audio.synthesis import SyntheticSpeaker

QUIET_CHROMIUM = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --mute-audio --window-size=1100,900"
)


def require(what, packages=(), programs=()):
    missing = [name for name in packages if not importlib.util.find_spec(name)]
    missing += [name for name in programs if not shutil.which(name)]
    if missing:
        stop = pytest.fail if os.environ.get("GMMREC_TEST_EVERYTHING") else pytest.skip
        stop(f"this needs {what}; missing: {', '.join(missing)}")


@pytest.fixture(scope="session")
def web_extra():
    require("pip install '.[web,browser-test]'", ["fastapi", "uvicorn", "python_multipart", "httpx"])


@pytest.fixture(scope="session")
def ffmpeg():
    require("ffmpeg on PATH", programs=["ffmpeg"])
    return "ffmpeg"


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    woman, man = (SyntheticSpeaker(gender, 30, seeded("clips", gender)) for gender in "fm")
    pause = np.zeros(2 * 8000, np.float32)
    soundfile.write(folder / "woman.wav", woman.speak(3), 8000, "PCM_16")
    soundfile.write(folder / "man.flac", np.column_stack([man.speak(3, 16000)] * 2), 16000)
    soundfile.write(folder / "man.sph", man.speak(3), 8000, "ULAW", format="NIST")
    soundfile.write(folder / "man.ul", man.speak(3), 8000, "ULAW", format="RAW")
    soundfile.write(folder / "talk.ogg", np.concatenate([woman.speak(8), pause, man.speak(8)]), 8000)
    soundfile.write(folder / "silence.wav", pause, 8000)
    soundfile.write(folder / "short.wav", woman.speak(0.1), 8000)
    soundfile.write(folder / "microphone.wav", man.speak(4), 8000, "PCM_16")
    (folder / "notes.txt").write_text("This is not audio.\n" * 20)
    return folder


@pytest.fixture(scope="session")
def markup():
    """A name that would run if it were taken for HTML. With spaces for its slashes it is a legal file name."""
    return "<img/src=x/onerror=window.hacked=1>"


@pytest.fixture(scope="session")
def served_model(voices, markup, tmp_path_factory):
    """It gives a class, a gender and an age."""
    folder = tmp_path_factory.mktemp("served")
    classes = [f"{markup} gender=f age=9-40", "<b>f41 gender=f age=41-79"]
    classes += ["<b>m9 gender=m age=9-40", "<b>m41 gender=m age=41-79"]
    (folder / "classes.txt").write_text("\n".join(classes))
    model = gmmrec.train(voices / "train", folder / "classes.txt", mixtures=4, mmi=2, dev=voices / "dev")
    model.save(folder / "served.gmmrec")
    return folder / "served.gmmrec"


@pytest.fixture(scope="session")
def serving(web_extra, tmp_path_factory):
    """Run `gmmrec serve` on a free port, with a temporary folder, cache and working directory of its own."""

    @contextlib.contextmanager
    def run(*arguments, **variables):
        home, log = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("log") / "stderr"
        command = [sys.executable, "-m", "gmmrec", "serve", "--port", "0", *map(str, arguments)]
        environment = os.environ | {"TMPDIR": str(home), "GMMREC_CACHE": str(home)} | variables
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment, cwd=home
            ) as job,
        ):
            try:
                url = re.search(r"http://\S+", job.stdout.readline())
                assert url, log.read_text()
                yield SimpleNamespace(url=url[0], home=home)
            finally:
                job.send_signal(signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    job.wait(30)
                job.kill()
        assert job.returncode == 0 and "Traceback" not in log.read_text(), log.read_text()

    return run


@pytest.fixture(scope="session")
def server(serving, served_model):
    with serving("--model", served_model, "--max-mb", 3, "--max-minutes", 1) as running:
        yield running


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def chromium(clips, downloads, tmp_path_factory):
    """Headless, with a microphone that plays microphone.wav."""
    require("Chromium and its driver on PATH", ["selenium"], ["chromium", "chromedriver"])
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    arguments = [*QUIET_CHROMIUM.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    arguments += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={clips / 'microphone.wav'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium refuses to start as root otherwise.
        arguments.append("--no-sandbox")
    for argument in arguments:
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="session")
def firefox(downloads):
    """Headless, and refusing the microphone."""
    require("Firefox and geckodriver on PATH", ["selenium"], ["firefox-esr", "geckodriver"])
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    preferences |= {"browser.download.alwaysOpenPanel": False, "permissions.default.microphone": 2}
    for name, value in (preferences | {"media.navigator.streams.fake": True, "media.volume_scale": "0"}).items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as driver:
        driver.set_window_size(1100, 1200)
        yield driver


@pytest.fixture
def browser(request):
    """Chromium, unless the test is parametrised with the browsers' names."""
    return request.getfixturevalue(getattr(request, "param", "chromium"))
