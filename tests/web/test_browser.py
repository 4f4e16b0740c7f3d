"""The page and the report in headless Chromium."""

import base64
import re
import shutil
import time

import pytest

import gmmrec
from gmmrec.evaluation.report.evaluations import write_report

TAB, ENTER, RIGHT = "\ue004", "\ue007", "\ue014"  # WebDriver's keys.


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

    def upload(self, path):
        self.find("#file").send_keys(str(path))
        return self.answer()

    def cards(self):
        return self.run("return [...document.querySelectorAll('#answer .card')].map((card) => card.id)")

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

    def allow_microphone(self, setting):
        permission = {"permission": {"name": "microphone"}, "setting": setting}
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
    yield page
    # Refused uploads are logged as network errors. Anything else is a script's fault, or something blocked.
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_an_upload_is_answered_drawn_and_played(page, server, clips, served_model):
    expected = gmmrec.predict(clips / "woman.wav", served_model)
    page.upload(clips / "woman.wav")
    assert page.text("#gender strong") == "Female" and re.search(r"probability >?\d+ %", page.text("#gender"))
    shown = [int(number) for number in re.findall(r"\d+", page.text("#age .verdict"))]
    assert shown == pytest.approx([expected.age, 90, expected.age_low, expected.age_high], abs=0.5)
    assert page.pixels_of("#waveform", "--speech") > 1000 and page.pixels_of("#spectrogram", "--pitch") > 100
    assert page.cards() == ["gender", "age", "label"] and "<b>f41 female, aged 41-79" in page.text("#label")
    assert not page.find("#timeline").is_displayed()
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
    assert (page.text("#gender strong"), page.text("#name")) == ("Male", "Recording")
    assert page.cards() == ["gender"]
    assert 90 < int(re.search(r"(\d+)\sHz", page.text("#facts"))[1]) < 145  # A wrong rate would shift it.
    page.press(TAB, TAB, TAB, RIGHT)
    assert page.run("return document.getElementById('audio').currentTime") > 0
    assert "No answer from the server" in page.upload(clips / "woman.wav")


def test_a_refused_microphone_is_explained(page):
    page.allow_microphone("denied")
    page.find("#record").click()
    assert "may not use the microphone" in page.answer()


def test_silence_gets_a_reason_in_place_of_the_last_answer(page, clips):
    page.upload(clips / "woman.wav")
    answer = page.upload(clips / "silence.wav")
    assert "No speech found" in answer and "Female" not in answer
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
        assert "several voices" in page.upload(clips / "talk.ogg")
        page.find("summary").click()
        assert re.findall("Female|Male", page.text("#segments")) == ["Female", "Male"]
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
    assert images == [["data:", True]] * 7
