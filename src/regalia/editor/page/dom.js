// Building elements. Every string becomes a text node or an attribute, never markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, Value>} properties Names with a hyphen, and `role`, are attributes.
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") made.setAttribute(name, String(value));
    else if (value !== undefined) Object.assign(made, { [name]: value });
  }
  fill(made, ...children);
  return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** Strokes on a grid of 16. @type {Record<string, string>} */
const ICONS = {
  add: "M8 3v10M3 8h10",
  chain: "M3 2.5h.01M5 6.5h.01M8.5 10h.01M13 13h.01M3 2.5l2 4L8.5 10 13 13",
  character: "M8 2a2 2 0 100 4 2 2 0 000-4M3.5 14v-2.5A3.5 3.5 0 017 8h2a3.5 3.5 0 013.5 3.5V14",
  close: "M4 4l8 8M12 4l-8 8",
  cloth: "M5.5 2.5h5L14 12.5q-2 2-4 0t-4 0-4 0z",
  delete: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  down: "M8 3v10M4 9l4 4 4-4",
  drag: "M5 8V4.5a1 1 0 012 0V7M7 7V3a1 1 0 012 0v4M9 7V4a1 1 0 012 0v4M11 8V6a1 1 0 012 0v4a4 4 0 01-7.3 2.3L3 9a1 1 0 012-1",
  duplicate: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  eye: "M1.5 8Q8 0 14.5 8 8 16 1.5 8M8 6.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3",
  face: "M2 13L8 2.5 14 13zM8 9.5h.01",
  folder: "M2 4h4l1.5 1.5H14V13H2z",
  joint: "M8 5.5a2.5 2.5 0 100 5 2.5 2.5 0 000-5M8 1.5v4M8 10.5v4M1.5 8h4M10.5 8h4",
  lozenge: "M5 5.5a3 3 0 016 0v5a3 3 0 01-6 0z",
  mirror: "M8 2v12M5.5 5L2 11h3.5zM10.5 5L14 11h-3.5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3l8 5-8 5z",
  ramp: "M2.5 12.5v-9l11 6.5v2.5z",
  redo: "M10.5 3l3 3-3 3M13 6H6.5a3.5 3.5 0 000 7H9",
  rotate: "M13 8a5 5 0 11-1.7-3.8M12 1.5v3H9",
  row: "M3 3h10M2.5 8h11M2 13h12M3 3L2 13M8 3v10M13 3l1 10",
  scale: "M2.5 8.5h5v5h-5zM9 2.5h4.5V7M13 3L9 7",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9M10.5 10.5l3 3",
  skin: "M5.5 2.5L2 5l1.5 2.5L5 7v6.5h6V7l1.5.5L14 5l-3.5-2.5q-2.5 2.5-5 0",
  swing: "M1.5 8q2-7 4.3 0t4.4 0 4.3 0",
  translate: "M8 1.5v13M1.5 8h13M6 3.5l2-2 2 2M6 12.5l2 2 2-2M3.5 6l-2 2 2 2M12.5 6l2 2-2 2",
  undo: "M5.5 3l-3 3 3 3M3 6h6.5a3.5 3.5 0 010 7H7",
  up: "M8 13V3M4 7l4-4 4 4",
};

/** An element of SVG. @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function drawn(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  fill(made, ...children);
  return made;
}

/** @param {string} name */
export function icon(name) {
  return drawn("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, drawn("path", { d: ICONS[name] ?? "" }));
}

/** @param {string} label @param {() => unknown} act @param {Record<string, Value>} more */
export function button(label, act, more = {}) {
  const onclick = (/** @type {Event} */ event) => {
    event.stopPropagation();
    act();
  };
  return element("button", { type: "button", onclick, ...more }, label);
}

/** @param {string} name @param {string} label @param {() => unknown} act @param {Record<string, Value>} more */
export function iconButton(name, label, act, more = {}) {
  const made = button("", act, { className: "icon", title: label, "aria-label": label, ...more });
  made.append(icon(name));
  return made;
}

/** A message of the server's, with what it has in backticks as code. @param {string} text */
export function prose(text) {
  return sentence(text)
    .split(/`([^`]*)`/)
    .map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

/** The server's messages follow a label on the command line, so they begin in lower case. @param {string} text */
export function sentence(text) {
  return /^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}
