// Building and wording the page. Text only ever enters it as text nodes, so a name cannot become markup.

export const byId = (id) => document.getElementById(id);

/** `name` may end with classes, as in `p.small`. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children);
  return node;
}

export function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

export const classColour = (number) => `--class-${number % 8}`;
export const genderNames = { f: "Female", m: "Male" };

/** 83.4 as 1:23, or with `decimals` 1 as 1:23.4. */
export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

export const duration = (seconds) => (seconds < 60 ? `${seconds.toFixed(1)} s` : `${clock(seconds)} min`);
