// The brush, and the cloth that it paints.

import { send } from "../api.js";
import { button, element, fill, find } from "../dom.js";
import { attachments, selectedId, selection, store, update, watch } from "../store.js";
import { control, select } from "./controls.js";
import { row } from "./panel.js";

/** The colours that the viewport paints in. A reach runs from the first of its two to the second as it grows. */
export const COLOURS = { cloth: "#3f86ff", pinned: "#f04fe0", short: "#ff7a1a", long: "#fff27a", other: "#b4b8c0" };

const LAYERS = [
  ["cloth", "Cloth", COLOURS.cloth, "It swings."],
  ["pinned", "Pinned", COLOURS.pinned, "Cloth that stays where the animation puts it. So does all above its `pin`."],
  ["reach", "Reach", `linear-gradient(90deg, ${COLOURS.short}, ${COLOURS.long})`, "How far cloth may stray in a bake."],
  ["body", "Erase", "#555a64", "It is no longer cloth."],
];
const FILLS = [
  ["", "Brush"],
  ["material", "Material"],
  ["piece", "Piece"],
];
/** The brush's radius, and the reach that has the last colour, as fractions of the character's size. */
const [USUAL_RADIUS, LONGEST_REACH] = [0.04, 0.25];

function size() {
  const [low, high] = store.state.scene.bounds;
  return Math.max(...high.map((each, axis) => each - low[axis])) || 1;
}

export function radius() {
  return store.brush.radius || Number((USUAL_RADIUS * size()).toPrecision(1));
}

export function longestReach() {
  return Number((LONGEST_REACH * size()).toPrecision(1));
}

/** The identity of the cloth that is painted; undefined if a stroke would start a new one. */
export function paintedId() {
  return selection()?.type === "cloth" ? selectedId() : undefined;
}

/** @param {Partial<typeof store.brush>} changes */
function change(changes) {
  Object.assign(store.brush, changes);
  show();
}

/** The panel is not drawn anew for this, which would end a drag. @param {"radius" | "reach"} key @param {number} value @param {number} least @param {string} help */
function metres(key, value, least, help) {
  const schema = /** @type {Schema} */ ({ "x-kind": "number", minimum: least, maximum: longestReach() });
  const keep = (/** @type {Value} */ given) => {
    if (typeof given === "number") store.brush[key] = Math.min(Math.max(given, least), 100);
  };
  return row(key, control({ schema, value, label: `brush ${key}`, change: keep }), help, "m");
}

function clothRows() {
  const cloths = attachments().flatMap((each, index) => (each.type === "cloth" ? [[each.name, index]] : []));
  const options = new Map([...cloths, ["(a new cloth)", -1]].map(([name, index]) => [String(name), Number(index)]));
  const [id, strokes] = [paintedId(), selection()?.paint?.length ?? 0];
  const name = id ? selection()?.name : "(a new cloth)";
  const chooser = select("cloth to paint", [...options.keys()], name, (to) => update({ selected: options.get(to) }));
  const clear = button(`Clear ${strokes}`, () => send({ do: "unpaint", id }), {
    disabled: !strokes,
  });
  return [
    row("cloth", chooser, "Each cloth hangs as one piece, from a grid of its own. Other cloths are grey."),
    id ? row("strokes", clear, "They are saved in the definition, as the cloth's `paint`.") : null,
  ];
}

function show() {
  if (store.tab !== "paint") return;
  const { brush } = store;
  const layers = LAYERS.map(([layer, label, colour, title]) => {
    const made = button(label, () => change({ layer }), { className: "swatch", title: title.replaceAll("`", "") });
    made.style.setProperty("--swatch", colour);
    return Object.assign(made, { ariaPressed: String(layer === brush.layer) });
  });
  const fills = FILLS.map(([what, label]) =>
    button(label, () => change({ fill: what }), { "aria-pressed": what === brush.fill }),
  );
  const within = select("keeps to", ["material", "piece", "mesh", "nothing"], brush.within, (to) =>
    change({ within: to }),
  );
  const keeping = "A stroke paints only what it starts on, so that it misses the skin under a dress.";
  fill(
    find("#paint"),
    ...clothRows(),
    element("h3", {}, "Paint as"),
    element("div", { className: "switch" }, ...layers),
    brush.layer === "reach" && metres("reach", brush.reach, 0, "How far the painted cloth may stray in a bake."),
    element("h3", {}, "With"),
    element("div", { className: "switch" }, ...fills),
    !brush.fill &&
      metres("radius", radius(), size() / 1000, "The brush paints all within this, on both sides of a sheet."),
    !brush.fill && row("keeps to", within, keeping),
    brush.fill && element("p", { className: "note" }, `Click the character to fill a whole ${brush.fill}.`),
  );
}

export function showPaint() {
  watch(["state", "selected", "tab"], show);
}
