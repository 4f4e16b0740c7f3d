// The list of everything analysed so far, and its CSV file. An entry has a `file`, and an `analysis` once it is done.

import { answersOf, briefly, shownName } from "./answer.js";
import { byId, element, save } from "./elements.js";

// As `gmmrec predict --format csv` orders them. Those that no answer has are left out.
const COLUMNS = ["id", "status", "label", "gender", "gender_probability", "age", "age_low", "age_high", "speech_seconds", "message"];
const entries = [];

/** Add a row that calls `open` when it is chosen. */
export function addEntry(entry, open) {
  entry.button = element("button", element("span.name", entry.file.name), element("span.brief", "Waiting…"));
  entry.button.onclick = () => open(entry);
  entries.push(entry);
  byId("entries").append(element("li", entry.button));
  showCount();
}

export function showResult(entry) {
  const lines = answersOf(entry.analysis).map((answer) => element("span", shownName(answer, ": "), briefly(answer)));
  entry.button.lastChild.replaceChildren(...lines);
  showCount();
}

export function markOpen(entry) {
  for (const each of entries) each.button.setAttribute("aria-current", each === entry);
  const list = byId("entries");
  const [top, bottom] = [entry.button.offsetTop, entry.button.offsetTop + entry.button.offsetHeight];
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, bottom - list.clientHeight));
}

function showCount() {
  const done = entries.filter((entry) => entry.analysis).length;
  const all = `${entries.length} recording${entries.length === 1 ? "" : "s"}`;
  byId("files").hidden = false;
  byId("count").textContent = done < entries.length ? `${done} of ${all} analysed` : all;
  byId("save-csv").disabled = done < entries.length; // A file with some rows missing would pass for the whole.
}

/** Text that a spreadsheet would run as a formula gets an apostrophe in front, as on the command line. */
function csvCell(value = "") {
  if (typeof value !== "string") return value;
  const text = value.replace(/(^|;)(?=[\s"]*[=+\-@])/g, "$1'");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csv() {
  const rows = entries.flatMap((entry) => answersOf(entry.analysis));
  const columns = COLUMNS.filter((name) => rows.some((row) => name in row));
  const labels = [...new Set(rows.flatMap((row) => Object.keys(row.probabilities ?? {})))];
  const lines = [
    [...columns, ...labels.map((label) => `probability_${label}`)],
    ...rows.map((row) => [...columns.map((name) => row[name]), ...labels.map((label) => row.probabilities?.[label])]),
  ];
  return lines.map((cells) => `${cells.map(csvCell).join(",")}\n`);
}

byId("save-csv").onclick = () => save(new File(csv(), "gmmrec.csv", { type: "text/csv" }));
