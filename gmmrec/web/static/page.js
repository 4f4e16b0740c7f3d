// Taking audio from the microphone, a chosen file or a dropped one, and asking the server about it.

import { showAnswer, showNotice } from "./answer.js";
import { byId, clock } from "./elements.js";
import { startRecording } from "./recorder.js";
import { hideRecording, showRecording } from "./recording.js";

const LONGEST_RECORDING_SECONDS = 600;
const MICROPHONE_FAULTS = {
  NotAllowedError: "The browser may not use the microphone. Allow it for this page, or choose a file.",
  NotFoundError: "No microphone was found. Connect one, or choose a file.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};
const MIXED = "This recording seems to hold several voices, and the answer mixes them. The timeline tells them apart.";

const served = fetch("model").then((response) => response.json());
let request = new AbortController();
let stopRecording = null;

/** Drop what is shown or awaited, so that an old answer never stands beside new audio. */
function clear() {
  request.abort();
  request = new AbortController();
  hideRecording();
  byId("answer").replaceChildren();
  return request.signal;
}

/** A few seconds under the other gender are more likely a slip than a second speaker. */
function mixesVoices({ prediction, timeline }) {
  if (!prediction.gender || !timeline) return false;
  const { f, m } = timeline.totals;
  const hasLongTurn = (gender) => timeline.segments.some(({ start, end, label }) => label === gender && end - start > 8);
  return Math.min(f, m) > 0.1 * (f + m) || ["f", "m"].every(hasLongTurn);
}

async function analyse(file) {
  if (stopRecording) finishRecording();
  const signal = clear();
  document.body.classList.remove("unused");
  const post = (path) => fetch(`${path}?${new URLSearchParams({ id: file.name })}`, { method: "POST", body: file, signal });
  const asWav = () => post("page/wav").then((response) => (response.ok ? response.blob() : null));
  showNotice("busy", "Analysing…", file.name);
  try {
    const model = await served;
    if (file.size > model.limits.bytes) {
      const message = `${file.name}: larger than this server's limit of ${model.limits.bytes / 1e6} MB`;
      return showAnswer({ status: "error", message });
    }
    const response = await post("page/analysis");
    const analysis = await response.json();
    if (!response.ok) return showAnswer(analysis);
    showAnswer(analysis.prediction, model, [...(mixesVoices(analysis) ? [MIXED] : []), ...analysis.warnings]);
    if (analysis.picture) showRecording(file, analysis, model, asWav);
  } catch (error) {
    const advice = "Check that gmmrec serve is still running, and that this is a file and not a folder.";
    if (!signal.aborted) showNotice("error", "No answer from the server", advice, error.message);
  }
}

function showListening(listening) {
  document.body.classList.toggle("listening", listening);
  byId("record-text").textContent = listening ? "Stop" : "Record";
  [byId("hint").hidden, byId("live").hidden] = [listening, !listening];
}

function finishRecording() {
  const file = stopRecording();
  stopRecording = null;
  showListening(false);
  return file;
}

async function beginRecording() {
  clear();
  if (!navigator.mediaDevices) {
    return showNotice("error", "No microphone", "Browsers offer the microphone only on localhost or over HTTPS.");
  }
  const finish = () => analyse(finishRecording());
  let level = 0;
  try {
    const { limits } = await served;
    stopRecording = await startRecording((seconds, bytes, peak) => {
      level = Math.max(peak, 0.98 * level, 1e-4);
      byId("level").value = 20 * Math.log10(level);
      byId("elapsed").textContent = clock(seconds, 1);
      if (seconds > Math.min(LONGEST_RECORDING_SECONDS, limits.seconds - 0.1) || bytes > 0.99 * limits.bytes) finish();
    }, finish);
    showListening(true);
  } catch (error) {
    showNotice("error", "No microphone", MICROPHONE_FAULTS[error.name] ?? error.message);
  }
}

// The button is not disabled while the browser asks for permission, since that would take the keyboard's focus away.
let opening = null;
byId("record").onclick = () => {
  if (stopRecording) analyse(finishRecording());
  else opening ??= beginRecording().finally(() => (opening = null));
};
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  if (target.files.length) analyse(target.files[0]);
  target.value = ""; // So that choosing the same file again is a change.
};
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && event.dataTransfer.files.length) analyse(event.dataTransfer.files[0]);
  });
}

served.then(({ name, system, task }) => (byId("model").textContent = `Model: ${name} (${system} for ${task})`));
