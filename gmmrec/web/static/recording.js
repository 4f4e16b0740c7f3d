// The panel that shows a recording and plays it back.

import { drawSpectrogram, drawTimeline, drawWaveform, timeAt } from "./drawing.js";
import { byId, classColour, clock, duration, element, genderNames, styled } from "./elements.js";

const VIEW_COLUMNS = 1500; // A longer recording is shown a page at a time.
const [panel, audio, position, play] = ["recording", "audio", "position", "play"].map(byId);
let shown = null;

const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

export function hideRecording() {
  shown = null;
  panel.hidden = true;
  setSource(null);
}

/** `asWav` fetches the audio in a format that any browser plays. */
export function showRecording(file, { seconds, picture, prediction, timeline }, model, asWav) {
  for (const name of ["peaks", "spectrogram", "speech"]) picture[name] = bytes(picture[name]);
  const mine = (shown = { seconds, picture, time: 0, turns: showTimeline(timeline, model), view: [0, 0] });
  const voiced = picture.pitch.filter((hertz, column) => hertz && picture.speech[column]).sort((a, b) => a - b);
  const facts = [
    duration(seconds),
    prediction.speech_seconds && `${duration(prediction.speech_seconds)} of speech`,
    voiced.length && `median pitch ${voiced[voiced.length >> 1]} Hz`,
  ];
  byId("name").textContent = file.name;
  byId("facts").textContent = facts.filter(Boolean).map((fact) => fact.replaceAll(" ", "\u00a0")).join(" · ");
  position.max = seconds;
  play.disabled = false;
  audio.onerror = async () => {
    audio.onerror = () => (play.disabled = true);
    const wav = await asWav().catch(() => null);
    if (shown === mine) wav ? setSource(wav) : (play.disabled = true);
  };
  setSource(file);
  panel.hidden = false;
  draw();
}

function setSource(blob) {
  URL.revokeObjectURL(audio.src);
  if (blob) audio.src = URL.createObjectURL(blob);
  else audio.removeAttribute("src");
  audio.load();
}

/** List the segments that are speech, and return them with their colours. */
function showTimeline(timeline, model) {
  byId("timeline").hidden = !timeline;
  if (!timeline) return null;
  const name = (label) => (model.gives.includes("gender") ? genderNames[label] : label);
  // Only the labels that occur get colours, since a model may have more classes than there are colours.
  const heard = timeline.labels.filter((label) => timeline.totals[label] > 0);
  const colour = (label) => classColour((model.gives.includes("gender") ? timeline.labels : heard).indexOf(label));
  const swatch = (label) => styled(element("i"), { "--colour": `var(${colour(label)})` });
  const turns = timeline.segments.filter(({ label }) => timeline.labels.includes(label));
  byId("totals").replaceChildren(
    ...heard.map((label) => element("span", swatch(label), `${name(label)} ${duration(timeline.totals[label])}`)),
  );
  byId("segment-count").textContent = `${turns.length} segment${turns.length === 1 ? "" : "s"} of speech`;
  const items = turns.map(({ start, end, label }) => {
    const button = element("button", swatch(label), `${clock(start, 1)} to ${clock(end, 1)} ${name(label)}`);
    button.onclick = () => {
      seek(start);
      resume();
    };
    return element("li", button);
  });
  byId("segments").replaceChildren(...items);
  return turns.map((turn) => ({ ...turn, colour: colour(turn.label) }));
}

function draw() {
  if (!shown) return;
  const { seconds, picture, turns, time } = shown;
  const span = Math.min(seconds, VIEW_COLUMNS * picture.column_seconds);
  if (time < shown.view[0] || time >= shown.view[1]) {
    const start = Math.max(0, Math.min(time - 0.05 * span, seconds - span));
    shown.view = [start, start + span];
  }
  drawWaveform(byId("waveform"), picture, shown.view, time);
  drawSpectrogram(byId("spectrogram"), picture, shown.view, time);
  if (turns) drawTimeline(byId("turns"), turns, seconds, shown.view, time);
  position.value = time;
  position.ariaValueText = byId("clock").textContent = `${clock(time, 1)} / ${clock(seconds, 1)}`;
}

function seek(time) {
  audio.currentTime = shown.time = time;
  draw();
}

// A refusal means that a pause came first, or that the source failed, which `onerror` deals with.
const resume = () => audio.play().catch(() => {});

function follow() {
  play.ariaLabel = audio.paused ? "Play" : "Pause";
  play.classList.toggle("playing", !audio.paused);
  if (!shown) return;
  shown.time = Math.min(audio.currentTime, shown.seconds);
  draw();
  if (!audio.paused) requestAnimationFrame(follow);
}

audio.onplay = audio.onpause = audio.onemptied = follow;
play.onclick = () => (audio.paused ? resume() : audio.pause());
position.oninput = () => seek(position.valueAsNumber);
byId("waveform").onclick = byId("spectrogram").onclick = (event) => seek(timeAt(event, shown.view));
byId("turns").onclick = (event) => seek(timeAt(event, [0, shown.seconds]));
new ResizeObserver(draw).observe(panel);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
