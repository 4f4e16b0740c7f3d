"""The page and the report in headless Chromium, and the page in Firefox too."""

import base64
import csv
import re
import shutil
import time

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.evaluation.report.evaluations import write_report

TAB, ENTER, RIGHT = "\ue004", "\ue007", "\ue014"  # WebDriver's keys.
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


class Page:
    def __init__(self, browser, url):
        browser.get(url)
        self.browser, self.run = browser, browser.execute_script

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).text

    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not self.run(f"return Boolean({condition})"):
            assert time.monotonic() < deadline, f"{condition}: {self.text('body')}"
            time.sleep(0.1)

    def answer(self):
        self.wait("document.querySelector('#answer .card:not(.busy)')")
        return self.text("#answer")

    def upload(self, *paths):
        self.find("#file").send_keys("\n".join(map(str, paths)))
        return self.answer()

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser)

    def download(self, button, path):
        path.unlink(missing_ok=True)
        self.find(button).click()
        deadline = time.monotonic() + 60
        while not (path.exists() and path.stat().st_size):
            assert time.monotonic() < deadline, f"{path} was not saved"
            time.sleep(0.1)
        return path

    def reply_with(self, *answers):
        """Stand in for the server, to show answers that its small model does not give."""
        script = "const answers = arguments[0]; window.fetch = async () => Response.json({ answers, warnings: [] });"
        self.run(script, answers)

    def cards(self):
        return self.run("return [...document.querySelectorAll('#answer .card')].map((card) => card.classList[1])")

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

    def allow_microphone(self, setting):
        permission = {"permission": {"name": "microphone"}, "setting": setting}
        if self.browser.name == "chrome":  # Firefox was started with the microphone refused.
            self.browser.execute_cdp_cmd("Browser.setPermission", permission)

    def pixels_of(self, canvas, colour):
        """How many of a canvas's pixels have the colour of a CSS variable."""
        script = """
            const [canvas, name] = arguments;
            const wanted = parseInt(getComputedStyle(canvas).getPropertyValue(name).slice(1), 16) * 256 + 255;
            const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const view = new DataView(image.data.buffer);
            let count = 0;
            for (let at = 0; at < view.byteLength; at += 4) count += view.getUint32(at) === wanted;
            return count;"""
        return self.run(script, self.find(canvas), colour)


@pytest.fixture
def page(browser, server):
    page = Page(browser, server.url)
    page.wait("document.getElementById('model').textContent")
    page.run("audio.muted = true")  # Firefox plays nothing else on a machine without a sound card.
    yield page
    # Refused uploads are logged as network errors. Anything else is a script's fault, or something blocked.
    if browser.name == "chrome":  # Firefox's driver keeps no log.
        assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@in_both_browsers
def test_an_upload_is_answered_drawn_and_played(page, server, clips, served_model):
    expected = gmmrec.predict(clips / "woman.wav", served_model)
    page.upload(clips / "woman.wav")
    assert page.text(".gender strong") == "Female" and re.search(r"probability >?\d+ %", page.text(".gender"))
    shown = [int(number) for number in re.findall(r"\d+", page.text(".age .verdict"))]
    assert shown == pytest.approx([expected.age, 90, expected.age_low, expected.age_high], abs=0.5)
    assert page.pixels_of("#waveform", "--speech") > 1000 and page.pixels_of("#spectrogram", "--pitch") > 100
    assert page.cards() == ["gender", "age", "label"] and "<b>f41 female, aged 41-79" in page.text(".label")
    assert not page.find("#timeline").is_displayed() and not page.find("#save-take").is_displayed()
    assert page.text("#model") == "Using the model “served.gmmrec”, which estimates gender and age"
    page.find("#play").click()
    page.wait("document.getElementById('position').value > 0.2")
    fetched = page.run("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert fetched and all(url.startswith(server.url) for url in fetched)


def test_the_microphone_is_recorded_by_keyboard_alone_and_without_ffmpeg(browser, serving, gender_model, clips):
    with serving("--model", gender_model, PATH="") as bare:
        page = Page(browser, bare.url)
        page.allow_microphone("granted")
        page.press(TAB, ENTER)
        page.wait("document.getElementById('elapsed').textContent >= '0:02.5'")
        assert page.text("#record") == "Stop"
        page.press(ENTER)
        page.answer()
    assert (page.text(".gender strong"), page.text("#name")) == ("Male", "Recording 1.wav")
    assert page.cards() == ["gender"]
    assert 90 < int(re.search(r"(\d+)\sHz", page.text("#facts"))[1]) < 145  # A wrong rate would shift it.
    page.press(*[TAB] * 6, RIGHT)
    assert page.run("return document.getElementById('audio').currentTime") > 0
    assert "No answer from the server" in page.upload(clips / "woman.wav")


@in_both_browsers
def test_a_refused_microphone_is_explained_and_the_answer_stays(page, clips):
    answer = page.upload(clips / "woman.wav")
    page.allow_microphone("denied")
    page.find("#record").click()
    page.wait("document.getElementById('fault').textContent")
    assert "may not use the microphone" in page.text("#fault")
    assert page.text("#answer") == answer and page.find("#recording").is_displayed()


def test_a_double_click_on_stop_gives_an_answer_and_a_take_to_keep(page, downloads, served_model):
    page.allow_microphone("granted")
    page.actions().double_click(page.find("#record")).perform()
    page.wait("document.getElementById('elapsed').textContent >= '0:02.0'")
    page.actions().double_click(page.find("#record")).perform()
    page.answer()
    kept = gmmrec.predict(page.download("#save-take", downloads / "Recording 1.wav"), served_model)
    assert page.text(".age strong") == f"{kept.age:.0f} years"
    assert (page.text("#record"), page.text("#count")) == ("Record", "1 recording")


@in_both_browsers
def test_many_files_give_a_list_and_the_commands_csv(page, cli, clips, served_model, downloads, tmp_path, monkeypatch):
    names = [*(f"{number}, ž.wav" for number in range(6)), "=1+1.wav", "man.flac", "silence.wav", "notes.txt"]
    for name in names:
        shutil.copy(clips / (name if (clips / name).exists() else "woman.wav"), tmp_path / name)
    page.upload(*(tmp_path / name for name in names))
    page.wait("!document.getElementById('save-csv').disabled")
    assert page.text("#count") == "10 recordings" and page.text("#entries").count("Female") == 7
    page.find("#entries li:nth-child(8) button").click()
    assert (page.text(".gender strong"), page.text("#name")) == ("Male", "man.flac")
    page.find("#entries li:first-child button").click()
    assert page.text(".gender strong") == "Female" and page.pixels_of("#waveform", "--speech") > 1000

    def cells(text):
        return [
            [float(cell) if re.fullmatch(r"[\d.]+(e-\d+)?", cell) else cell for cell in row]
            for row in csv.reader(text.splitlines())
        ]

    monkeypatch.chdir(tmp_path)
    expected = cells(cli("predict", *names, "--model", served_model, "--format", "csv", status=1).stdout)
    saved = cells(page.download("#save-csv", downloads / "gmmrec.csv").read_text("utf-8"))
    assert saved == [pytest.approx(row, abs=1e-4) for row in expected]


@in_both_browsers
def test_halves_are_rounded_as_the_command_rounds_them(page, clips):
    ages = {"age": 52.5, "age_low": 33.5, "age_high": 70.5}
    page.reply_with({"id": "a", "status": "ok", "gender": "m", "gender_probability": 0.625, **ages})
    page.upload(clips / "woman.wav")
    assert re.findall(r"\d+", page.text(".age .verdict")) == ["52", "90", "34", "70"]
    assert "62 %" in page.text(".gender .verdict") and "52 years (34 to 70)" in page.text("#entries")


def test_each_channel_and_person_of_a_recording_gets_cards_and_a_row(page, clips, downloads):
    people = [{"gender": gender, "gender_probability": 0.9, "speech_seconds": 4.25} for gender in "fm"]
    crowd = {"id": "a-ch1", "status": "several_speakers", "message": "two people", "speakers": people}
    page.reply_with(crowd, {"id": "a-ch2", "status": "no_speech", "message": "no speech found"})
    answer = page.upload(clips / "woman.wav")
    assert page.cards() == ["gender", "gender", "notice"] and "Channel 1, speaker 2 4.2 s of speech" in answer
    rows = csv.DictReader(page.download("#save-csv", downloads / "gmmrec.csv").read_text().splitlines())
    assert [(row["id"], row["gender"]) for row in rows] == [
        ("a-ch1-speaker1", "f"),
        ("a-ch1-speaker2", "m"),
        ("a-ch2", ""),
    ]


@in_both_browsers
def test_a_turn_plays_to_its_end_and_no_further(page, clips, served_model):
    first, second = [each for each in gmmrec.segment(clips / "talk.ogg", served_model) if each.label != "no_speech"]
    page.upload(clips / "talk.ogg")
    assert not re.search(r"\d\ss\b", page.text("#totals"))  # Seconds here would be a second total of speech.
    page.run("audio.playbackRate = 8; audio.addEventListener('playing', () => (window.from = audio.currentTime))")
    page.find("summary").click()
    timeline = page.actions().move_to_element_with_offset(page.find("#turns"), -200, -20)
    for click, turn in ((page.find("#segments li:last-child button").click, second), (timeline.click().perform, first)):
        page.run("window.from = null")
        click()
        page.wait("window.from !== null && audio.paused")
        began, ended = page.run("return [window.from, audio.currentTime]")
        assert turn.start - 0.1 <= began < turn.end and ended == pytest.approx(turn.end, abs=0.05)


def test_a_long_silence_gets_no_timeline(page, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(20 * 8000), 8000)
    assert "No speech" in page.upload(tmp_path / "long.wav")
    assert page.find("#recording").is_displayed() and not page.find("#timeline").is_displayed()


def test_silence_gets_a_reason_in_place_of_the_last_answer(page, clips):
    page.upload(clips / "woman.wav")
    answer = page.upload(clips / "silence.wav")
    assert "No speech found" in answer and "Female" not in answer and "microphone" not in answer
    assert page.pixels_of("#waveform", "--speech") == 0


def test_a_file_that_is_not_audio_gets_the_reason(page, clips, served_model):
    page.upload(clips / "woman.wav")
    reason = gmmrec.predict(clips / "notes.txt", served_model).message.removeprefix(f"{clips}/")
    assert reason in page.upload(clips / "notes.txt")
    assert not page.find("#recording").is_displayed()


def test_a_file_over_the_limit_is_refused(page, tmp_path):
    (tmp_path / "big.wav").write_bytes(bytes(3_000_001))
    assert "limit of 3 MB" in page.upload(tmp_path / "big.wav")


def test_a_dropped_file_that_browsers_cannot_play_is_played(page, clips):
    script = """
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(arguments[0]), (c) => c.charCodeAt(0))], "call.sph"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
    page.run(script, base64.b64encode((clips / "man.sph").read_bytes()).decode())
    assert "Male" in page.answer()
    page.wait("Math.abs(document.getElementById('audio').duration - 3) < 0.01")


def test_a_long_file_gets_a_timeline_that_fits_a_phone(page, clips):
    phone = {"width": 340, "height": 700, "deviceScaleFactor": 1.25, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        assert re.findall(r"Speaker \d", page.upload(clips / "talk.ogg")) == ["Speaker 1", "Speaker 2"]
        page.find("summary").click()
        assert re.findall(r"Speaker \d", page.text("#segments")) == ["Speaker 1", "Speaker 2"]
        assert page.pixels_of("#turns", "--class-0") > 1000 and page.pixels_of("#turns", "--class-1") > 1000
        assert page.pixels_of("#waveform", "--accent") > 1000  # Sharp, though CSS pixels are not the screen's.
        assert page.run("return document.documentElement.scrollWidth") <= 340
        page.find("#segments li:last-child button").click()
        assert page.run("return document.getElementById('audio').currentTime") > 9.5
    finally:
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_names_and_labels_stay_text_in_the_page(page, clips, markup, tmp_path):
    name = markup.replace("/", " ")
    assert name in page.upload(shutil.copy(clips / "notes.txt", tmp_path / f"{name}.txt"))
    assert markup in page.upload(shutil.copy(clips / "woman.wav", tmp_path / f"{name}.wav"))
    assert page.text("#name") == f"{name}.wav"
    assert page.run("return [document.querySelectorAll('main img, main b').length, window.hacked]") == [0, None]


def test_names_and_labels_stay_text_in_the_report(browser, served_model, voices, markup, tmp_path):
    utterances = gmmrec.read_data([voices / "test"])
    utterances = [utterance._replace(id=f"{markup}{utterance.id}") for utterance in utterances]
    evaluation = gmmrec.evaluate(served_model, utterances)
    write_report(tmp_path / "report.html", evaluation, f"</title>{markup}", [markup])
    page = Page(browser, (tmp_path / "report.html").as_uri())
    assert browser.title == page.text("h1") == f"</title>{markup}"
    assert f"Recall of {markup}" in page.text("main") and f"{markup}test" in page.text("main")
    assert page.run("return [document.querySelectorAll('b, script').length, window.hacked]") == [0, None]
    images = page.run("return [...document.images].map((image) => [image.src.slice(0, 5), image.naturalWidth > 0])")
    assert images and images == [["data:", True]] * len(images)
