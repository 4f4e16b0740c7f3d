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

/** Hand a file to the browser's downloads. */
export function save(file) {
  const link = Object.assign(element("a"), { href: URL.createObjectURL(file), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000); // Some browsers read it only after asking where to save.
}

export const classColour = (number) => `--class-${number % 8}`;
export const genderNames = { f: "Female", m: "Male" };

/** As Python rounds, so that the figures are the command's: an exact half goes to the even neighbour. */
export function fixed(value, decimals = 0) {
  const isHalf = (value * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isHalf ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

export function percent(share) {
  if (share > 0.99) return ">99 %";
  return share < 0.01 ? "<1 %" : `${fixed(100 * share)} %`;
}

/** 83.4 as 1:23, or with `decimals` 1 as 1:23.4. */
export function clock(seconds, decimals = 0) {
  const rounded = Number(fixed(seconds, decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

export const duration = (seconds) => (seconds < 60 ? `${fixed(seconds, 1)} s` : `${clock(seconds)} min`);
