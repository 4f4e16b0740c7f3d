// The panel that shows a recording and plays it back.

import { answersOf } from "./answer.js";
import { drawSpectrogram, drawTimeline, drawWaveform, laneAt, timeAt } from "./drawing.js";
import { byId, classColour, clock, duration, element, fixed, genderNames, save, styled } from "./elements.js";

const VIEW_COLUMNS = 1500; // A longer recording is shown a page at a time.
const [panel, audio, position, play] = ["recording", "audio", "position", "play"].map(byId);
let shown = null;

const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

export function hideRecording() {
  shown = null;
  panel.hidden = true;
  setSource(null);
}

export const pausePlayback = () => audio.pause();

/** `asWav` fetches the audio in a format that any browser plays. */
export function showRecording(file, analysis, asWav) {
  const [{ seconds, timeline = [] }, picture, answers] = [analysis, { ...analysis.picture }, answersOf(analysis)];
  for (const name of ["peaks", "spectrogram", "speech"]) picture[name] = bytes(picture[name]);
  const mine = (shown = { seconds, picture, time: 0, stopAt: Infinity, lanes: showTimeline(timeline), view: [0, 0] });
  const voiced = picture.pitch.filter((hertz, column) => hertz && picture.speech[column]).sort((a, b) => a - b);
  const facts = [
    duration(seconds),
    answers.length === 1 && answers[0].speech_seconds && `${duration(answers[0].speech_seconds)} of speech`,
    answers.length === 1 && voiced.length && `median pitch ${voiced[voiced.length >> 1]} Hz`,
  ];
  byId("name").textContent = file.name;
  byId("facts").textContent = facts.filter(Boolean).map((fact) => fact.replaceAll(" ", "\u00a0")).join(" · ");
  byId("save-take").onclick = () => save(file);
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

/** List the turns of all lanes, and return the lanes with their names and colours. */
function showTimeline(timeline) {
  byId("timeline").hidden = !timeline.length;
  const lanes = timeline.map(({ name, gender, turns }, number) => ({
    name: [name, genderNames[gender]].filter(Boolean).join(": "),
    colour: classColour(name ? number : Object.keys(genderNames).indexOf(gender)),
    seconds: turns.reduce((sum, { start, end }) => sum + end - start, 0),
    turns,
  }));
  const swatch = ({ colour }) => styled(element("i"), { "--colour": `var(${colour})` });
  // Shares, not seconds: turns include short pauses, so their total is not the recording's seconds of speech.
  const all = lanes.reduce((sum, { seconds }) => sum + seconds, 0);
  byId("totals").replaceChildren(
    ...lanes.map((lane) => element("span", swatch(lane), `${lane.name} ${fixed((100 * lane.seconds) / all)} %`)),
  );
  const turns = lanes.flatMap((lane) => lane.turns.map((turn) => ({ ...turn, lane }))).sort((a, b) => a.start - b.start);
  byId("segment-count").textContent = `${turns.length} turn${turns.length === 1 ? "" : "s"}`;
  const items = turns.map((turn) => {
    const button = element("button", swatch(turn.lane), `${clock(turn.start, 1)} to ${clock(turn.end, 1)} ${turn.lane.name}`);
    button.onclick = () => playTurn(turn);
    return element("li", button);
  });
  byId("segments").replaceChildren(...items);
  return lanes;
}

function draw() {
  if (!shown) return;
  const { seconds, picture, lanes, time } = shown;
  const span = Math.min(seconds, VIEW_COLUMNS * picture.column_seconds);
  if (time < shown.view[0] || time >= shown.view[1]) {
    const start = Math.max(0, Math.min(time - 0.05 * span, seconds - span));
    shown.view = [start, start + span];
  }
  drawWaveform(byId("waveform"), picture, shown.view, time);
  drawSpectrogram(byId("spectrogram"), picture, shown.view, time);
  if (lanes.length) drawTimeline(byId("turns"), lanes, seconds, shown.view, time);
  position.value = time;
  position.ariaValueText = byId("clock").textContent = `${clock(time, 1)} / ${clock(seconds, 1)}`;
}

function seek(time, stopAt = Infinity) {
  shown.stopAt = stopAt;
  audio.currentTime = shown.time = time;
  draw();
}

// A refusal means that a pause came first, or that the source failed, which `onerror` deals with.
const resume = () => audio.play().catch(() => {});

function playTurn({ start, end }) {
  seek(start, end);
  resume();
}

function stopAtEndOfTurn() {
  if (!shown || audio.currentTime < shown.stopAt) return;
  audio.pause();
  seek(shown.stopAt);
}

function follow() {
  stopAtEndOfTurn();
  play.ariaLabel = audio.paused ? "Play" : "Pause";
  play.classList.toggle("playing", !audio.paused);
  if (!shown) return;
  shown.time = Math.min(audio.currentTime, shown.seconds);
  draw();
  if (!audio.paused) requestAnimationFrame(follow);
}

audio.onplay = audio.onpause = audio.onemptied = follow;
audio.ontimeupdate = stopAtEndOfTurn; // A hidden tab gets no animation frames.
play.onclick = () => (audio.paused ? resume() : audio.pause());
position.oninput = () => seek(position.valueAsNumber);
byId("waveform").onclick = byId("spectrogram").onclick = (event) => seek(timeAt(event, shown.view));
byId("turns").onclick = (event) => {
  const { lanes, seconds } = shown;
  const time = timeAt(event, [0, seconds]);
  const nearestFirst = [lanes[laneAt(event, lanes.length)], ...lanes].flatMap((lane) => lane.turns);
  const turn = nearestFirst.find(({ start, end }) => start <= time && time <= end);
  if (turn) playTurn(turn);
  else seek(time);
};
new ResizeObserver(draw).observe(panel);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
