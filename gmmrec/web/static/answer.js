// The model's answer, or the reason why there is none.

import { byId, classColour, element, genderNames, styled } from "./elements.js";

const LISTED_CLASSES = 5;
const REFUSALS = {
  no_speech: ["No answer", "Silence, noise and music get no answer. If this was your voice, check the microphone."],
  too_short: ["No answer", "Say a whole sentence."],
  error: ["This cannot be analysed", ""],
};

export function showNotice(kind, title, ...lines) {
  const paragraphs = lines.filter(Boolean).map((line, place) => element(place ? "p.small" : "p", line));
  byId("answer").replaceChildren(element(`section.card.notice.${kind}`, element("h2", title), ...paragraphs));
}

export function showAnswer(prediction, model, remarks = []) {
  if (prediction.status === "ok") {
    const cards = [genderCard(prediction), ageCard(prediction), labelCard(prediction, model)];
    byId("answer").replaceChildren(...cards.filter(Boolean));
  } else {
    const [title, advice] = REFUSALS[prediction.status];
    // An error's message starts with the file's name, whose letter case must stay.
    const { status, message } = prediction;
    showNotice(status, title, status === "error" ? message : `${message[0].toUpperCase()}${message.slice(1)}.`, advice);
  }
  byId("answer").append(...remarks.map((remark) => element("p.remark", remark)));
}

function card(id, title, verdict, detail, ...rest) {
  const line = element("p.verdict", element("strong", verdict), " ", element("span", detail));
  return Object.assign(element("section.card", element("h2", title), line, ...rest), { id });
}

function percent(probability) {
  if (probability > 0.99) return ">99 %";
  return probability < 0.01 ? "<1 %" : `${Math.round(100 * probability)} %`;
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
  const interval = `90 % interval ${Math.round(low)} to ${Math.round(high)}`;
  return card("age", "Age", `${Math.round(age)} years`, interval, scale, ticks);
}
