// Taking audio from the microphone, or from chosen or dropped files, and asking the server about each in turn.

import { showAnswers, showBusy } from "./answer.js";
import { byId, clock } from "./elements.js";
import { addEntry, markOpen, showResult } from "./files.js";
import { startRecording } from "./recorder.js";
import { hideRecording, pausePlayback, showRecording } from "./recording.js";

const LONGEST_RECORDING_SECONDS = 600;
const DOUBLE_PRESS_MS = 500;
const MICROPHONE_FAULTS = {
  NotAllowedError: "The browser may not use the microphone. Allow it for this page, or choose a file.",
  NotFoundError: "No microphone was found. Connect one, or choose a file.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};
const NO_SERVER = "No answer from the server. Check that gmmrec serve is still running, and that this is not a folder.";

const served = fetch("model").then((response) => response.json());
let model = null;
let queue = Promise.resolve();
let opened = null;
let stopRecording = null;
let takes = 0;

const post = (path, file) => fetch(`${path}?${new URLSearchParams({ id: file.name })}`, { method: "POST", body: file });

/** A file that cannot be analysed gets an analysis too, whose one answer is the error. */
async function analyse(file) {
  const failure = (message) => ({ answers: [{ id: file.name, status: "error", message }], warnings: [] });
  try {
    const { limits } = (model = await served);
    if (file.size > limits.bytes) return failure(`${file.name}: larger than this server's limit of ${limits.bytes / 1e6} MB`);
    const response = await post("page/analysis", file);
    const analysis = await response.json();
    return response.ok ? analysis : failure(analysis.message);
  } catch {
    return failure(NO_SERVER);
  }
}

function open(entry) {
  const { file, analysis, isTake } = (opened = entry);
  markOpen(entry);
  hideRecording(); // An old answer never stands beside new audio.
  if (!analysis) return showBusy(file.name);
  showAnswers(analysis, model, isTake);
  const asWav = () => post("page/wav", file).then((response) => (response.ok ? response.blob() : null));
  if (analysis.picture) showRecording(file, analysis, asWav);
  byId("save-take").hidden = !isTake;
}

/** List the files, and open the first. They are sent one at a time, so that a long batch does not crowd the server. */
function add(files, isTake = false) {
  if (!files.length) return;
  if (stopRecording) finishRecording();
  document.body.classList.remove("unused");
  showFault("");
  const added = [...files].map((file) => ({ file, isTake }));
  for (const entry of added) {
    addEntry(entry, open);
    queue = queue.finally(async () => {
      entry.analysis = await analyse(entry.file);
      showResult(entry);
      if (entry === opened) open(entry);
    });
  }
  open(added[0]);
}

function showFault(text) {
  byId("fault").textContent = text;
}

function showListening(listening) {
  document.body.classList.toggle("listening", listening);
  byId("record-text").textContent = listening ? "Stop" : "Record";
  [byId("hint").hidden, byId("live").hidden] = [listening, !listening];
}

function finishRecording() {
  if (!stopRecording) return;
  const file = stopRecording(`Recording ${++takes}.wav`);
  stopRecording = null;
  showListening(false);
  add([file], true);
}

async function beginRecording() {
  if (!navigator.mediaDevices) return showFault("Browsers offer the microphone only on localhost or over HTTPS.");
  showFault("");
  let level = 0;
  try {
    const { limits } = await served;
    stopRecording = await startRecording((seconds, bytes, peak) => {
      level = Math.max(peak, 0.98 * level, 1e-4);
      byId("level").value = 20 * Math.log10(level);
      byId("elapsed").textContent = clock(seconds, 1);
      const isFull = seconds > Math.min(LONGEST_RECORDING_SECONDS, limits.seconds - 0.1) || bytes > 0.99 * limits.bytes;
      if (isFull) finishRecording();
    }, finishRecording);
    pausePlayback(); // Or the microphone would hear it.
    showListening(true);
  } catch (error) {
    showFault(MICROPHONE_FAULTS[error.name] ?? error.message);
  }
}

// The button is not disabled while the browser asks for permission, since that would take the keyboard's focus away.
let opening = null;
let lastPress = -Infinity;
byId("record").onclick = ({ detail: clicks, timeStamp }) => {
  if (clicks > 1 || timeStamp - lastPress < DOUBLE_PRESS_MS) return; // The second of a double press would undo the first.
  lastPress = timeStamp;
  if (stopRecording) finishRecording();
  else opening ??= beginRecording().finally(() => (opening = null));
};
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  add(target.files);
  target.value = ""; // So that choosing the same file again is a change.
};
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") add(event.dataTransfer.files);
  });
}

served.then(({ name, gives, labels }) => {
  const subjects = gives.filter((subject) => subject !== "label");
  const job = subjects.length ? `estimates ${subjects.join(" and ")}` : `chooses among ${labels.length} classes`;
  byId("model").textContent = `Using the model “${name}”, which ${job}`;
});
