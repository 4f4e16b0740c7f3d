// The model's answers for one recording, or the reason why there is none. Each is a line of `predict --format jsonl`.

import { byId, classColour, duration, element, fixed, genderNames, percent, styled } from "./elements.js";

const LISTED_CLASSES = 5;
const REFUSALS = {
  no_speech: { title: "No speech", advice: "Silence, noise and music get no answer." },
  too_short: { title: "Too little speech", advice: "It takes a few words, and a whole sentence is better." },
  several_speakers: { title: "Several speakers" },
  error: { title: "This cannot be analysed" },
};
const MICROPHONE_ADVICE = "If you spoke, check the microphone.";

/** One for each channel or person. Where a recording has several, each gets a `name`. */
export function answersOf({ answers }) {
  return answers.flatMap((answer, row) => {
    const place = answers.length > 1 ? `Channel ${answer.channel ?? row + 1}` : "";
    if (!answer.speakers?.length) return [{ ...answer, name: place }];
    return answer.speakers.map((person, number) => ({
      id: `${answer.id}-speaker${number + 1}`,
      status: "ok",
      ...person,
      name: place ? `${place}, speaker ${number + 1}` : `Speaker ${number + 1}`,
    }));
  });
}

export const shownName = ({ name }, separator) => (name ? name + separator : "");

/** In one line, for the list. */
export function briefly({ status, label, gender, age, age_low: low, age_high: high }) {
  if (status !== "ok") return REFUSALS[status].title;
  const years = age !== undefined && `${fixed(age)} years (${fixed(low)} to ${fixed(high)})`;
  return [genderNames[gender], years, label !== gender && label].filter(Boolean).join(" · ");
}

export function showBusy(name) {
  byId("answer").replaceChildren(notice("busy", "Analysing…", name));
}

export function showAnswers(analysis, model, isTake) {
  const parts = answersOf(analysis).flatMap((answer) => {
    const speech = answer.speech_seconds ? `${duration(answer.speech_seconds)} of speech` : "";
    const cards =
      answer.status === "ok" ? [genderCard(answer), ageCard(answer), labelCard(answer, model)] : [refusal(answer, isTake)];
    return [answer.name && element("h2.person", answer.name, " ", element("span.small", speech)), ...cards];
  });
  const remarks = analysis.warnings.map((remark) => element("p.remark", remark));
  byId("answer").replaceChildren(...parts.filter(Boolean), ...remarks);
}

function notice(kind, title, ...lines) {
  const paragraphs = lines.filter(Boolean).map((line, place) => element(place ? "p.small" : "p", line));
  return element(`section.card.notice.${kind}`, element("h2", title), ...paragraphs);
}

function refusal({ status, message }, isTake) {
  const { title, advice } = REFUSALS[status];
  // An error's message starts with the file's name, whose letter case must stay.
  const reason = status === "error" ? message : `${message[0].toUpperCase()}${message.slice(1)}.`;
  return notice(status, title, reason, isTake && status === "no_speech" ? MICROPHONE_ADVICE : advice);
}

function card(kind, title, verdict, detail, ...rest) {
  const line = element("p.verdict", element("strong", verdict), " ", element("span", detail));
  return element(`section.card.${kind}`, element("h2", title), line, ...rest);
}

function shares(rows) {
  const cells = rows.flatMap(([name, probability, colour]) => [
    element("span", name),
    element("div.track", styled(element("div"), { width: `${100 * probability}%`, "--colour": `var(${colour})` })),
    element("span", percent(probability)),
  ]);
  return element("div.shares", ...cells);
}

function genderCard({ gender, gender_probability: probability }) {
  if (!gender) return null;
  const rows = Object.entries(genderNames).map(([key, name], number) => [
    name,
    key === gender ? probability : 1 - probability,
    classColour(number),
  ]);
  return card("gender", "Gender", genderNames[gender], `probability ${percent(probability)}`, shares(rows));
}

function labelCard({ label, gender, probabilities }, { labels, meanings }) {
  if (label === undefined || (label === gender && labels.length === 2)) return null;
  const likeliest = Object.entries(probabilities).sort((a, b) => b[1] - a[1]).slice(0, LISTED_CLASSES);
  const rows = likeliest.map(([name, probability]) => [
    element("span", name, " ", element("small", meanings[labels.indexOf(name)])),
    probability,
    name === label ? "--accent" : "--quiet",
  ]);
  return card("label", "Class", label, `probability ${percent(probabilities[label])}`, shares(rows));
}

function ageCard({ age, age_low: low, age_high: high }) {
  if (age === undefined) return null;
  const end = Math.max(80, 20 * Math.ceil(high / 20));
  const place = (years) => `${(100 * years) / end}%`;
  const scale = element(
    "div.track.ages",
    styled(element("div.interval"), { left: place(low), width: place(high - low) }),
    styled(element("div.estimate"), { left: place(age) }),
  );
  const ticks = element("div.ticks.small", ...Array.from({ length: end / 20 + 1 }, (_, n) => element("span", `${20 * n}`)));
  ticks.ariaHidden = "true";
  const interval = `90 % interval ${fixed(low)} to ${fixed(high)}`;
  return card("age", "Age", `${fixed(age)} years`, interval, scale, ticks);
}
