// Every value of what is selected. The rows come from the schema, so a new key needs no code here.

import { stickToSkin } from "../actions.js";
import { send, set } from "../api.js";
import { button, element, fill, find, prose } from "../dom.js";
import { attachmentTypes, family, schemaOf, selectedId, selection, store, update, watch } from "../store.js";
import { control, select } from "./controls.js";

/** These come first, in this order. The others of a table fold away under "More". */
const FIRST = `name joint mesh model base position rotation size limit angle range axis stiffness damping gravity air
  length radius response collide redirect cycle stretch turbulence clips hide wind ground loop travel`.split(/\s+/);
const SIMULATIONS = ["pendulum", "spring", "projection"];

/** The folds that the user has opened. @type {Set<string>} */
const unfolded = new Set();

/** @param {Schema} schema @returns {Schema | undefined} */
function numberIn(schema) {
  if (schema["x-kind"] === "number") return schema;
  return [schema.items, ...(schema.anyOf ?? [])].filter(Boolean).map(numberIn).find(Boolean);
}

/** @param {Keys} keys */
function problemAt(keys) {
  const { problem } = store.state;
  const own = keys[0] === "attachment" ? keys.with(1, store.state.ids.indexOf(Number(keys[1]))) : keys;
  return problem && own.every((key, depth) => problem.keys[depth] === key) ? problem : null;
}

/** @param {string} name @param {HTMLElement} content @param {string} help @param {string} [unit] @param {string} [fault] */
export function row(name, content, help, unit, fault) {
  const explain = () => fill(find("#help"), element("strong", {}, name), ...prose(help));
  const made = element(
    "div",
    { className: fault ? "row wrong" : "row", onpointerenter: explain },
    element("span", {}, name.replaceAll("_", " "), unit && element("small", {}, unit === "degrees" ? "°" : unit)),
    content,
    fault && element("p", { role: "alert" }, ...prose(fault)),
  );
  made.addEventListener("focusin", explain);
  return made;
}

/** @param {Schema} schema @param {Value} value @param {Keys} keys @returns {HTMLElement[]} */
function field(schema, value, keys) {
  const [name, limits] = [String(keys.at(-1)), numberIn(schema)];
  const label = keys.slice(keys[0] === "attachment" ? 2 : 0).join(" ");
  if (schema["x-kind"] === "table") return [element("h3", {}, name), ...table(schema, value ?? {}, keys)];
  const inner = typeof value === "object" && schema.anyOf?.find((option) => option["x-kind"] === "table");
  const range = limits ? ` From ${limits.minimum} to ${limits.maximum} ${limits["x-unit"]}`.trimEnd().concat(".") : "";
  const mayRamp = !["joint", "face"].includes(selection()?.type);
  const inForce = store.state.scene.inForce[selection()?.name]?.[name];
  const made = control({ schema, value, inForce, label, mayRamp, change: (to, gesture) => set(keys, to, gesture) });
  const fault = inner ? undefined : problemAt(keys)?.message;
  const own = row(name, made, schema.description + range, limits?.["x-unit"]?.replace(/\w+ a second/, "Hz"), fault);
  return inner ? [own, element("div", { className: "inner" }, ...table(inner, value, keys))] : [own];
}

/** @param {Schema} schema @param {Table} values @param {Keys} keys @param {string[]} without */
function table(schema, values, keys, without = []) {
  const names = Object.keys(schema.properties).filter((name) => !without.includes(name));
  const rows = (/** @type {string[]} */ chosen) =>
    chosen.flatMap((name) => field(schema.properties[name], values[name], [...keys, name]));
  const first = FIRST.filter((name) => names.includes(name));
  const rest = names.filter((name) => !first.includes(name));
  if (!first.length || rest.length < 3) return rows([...first, ...rest]);
  const fold = String(keys.length > 2 ? keys.at(-1) : keys[0]);
  const open = unfolded.has(fold) || rest.some((name) => problemAt([...keys, name]));
  const summary = element("summary", {}, "More");
  const more = element("details", { open }, summary, ...rows(rest));
  summary.onclick = () => (more.open ? unfolded.delete(fold) : unfolded.add(fold));
  return [...rows(first), more];
}

/** @param {Table} attachment */
function attachmentRows(attachment) {
  const [id, schema] = [selectedId(), schemaOf(attachment.type)];
  const keys = ["attachment", id];
  const type = select("type", attachmentTypes(), attachment.type, (to) => send({ do: "retype", id, type: to }));
  const [name, ...own] = table(schema, attachment, keys, ["type", "paint", ...SIMULATIONS]);
  const fault = store.state.problem?.keys.length === 2 ? problemAt(keys)?.message : undefined;
  const rows = [name, row("type", type, String(schema.description), "", fault), ...own];
  if (attachment.type === "face") {
    rows.splice(2, 0, row("place", button("Click the skin", stickToSkin), "Put it on a point of the skin."));
  }
  if (attachment.type === "cloth") {
    const open = button(`${attachment.paint?.length ?? "No"} strokes`, () => update({ tab: "paint" }));
    const wrong = problemAt([...keys, "paint"])?.message;
    rows.splice(3, 0, row("paint", open, String(schema.properties.paint.description), "", wrong));
  }
  const kinds = SIMULATIONS.filter((kind) => kind in schema.properties);
  if (!kinds.length) return rows;
  const isSocket = ["joint", "face"].includes(attachment.type);
  const options = isSocket ? ["none", ...kinds] : kinds;
  const kind = kinds.find((each) => attachment[each]) ?? options[0];
  const chooser = select("simulation", options, kind, (to) =>
    to === "none" ? set([...keys, kind], null) : set([...keys, to], {}),
  );
  const simulation = schema.properties[kind];
  // A socket's rod is its `axis`, and a chain's is its `length`.
  const unused = kind === "pendulum" ? [isSocket ? "length" : "axis"].filter((key) => !attachment[kind]?.[key]) : [];
  const wrong = store.state.problem?.keys.length === 3 ? problemAt([...keys, kind])?.message : undefined;
  return [
    ...rows,
    element("h3", {}, "Motion"),
    row("simulation", chooser, simulation?.description ?? "How it moves by itself.", "", wrong),
    ...familyRows(),
    ...(simulation ? table(simulation, attachment[kind] ?? {}, [...keys, kind], unused) : []),
  ];
}

function familyRows() {
  if (!family().length) return [];
  const box = element("input", { type: "checkbox", checked: store.alike, "aria-label": "Change its family too" });
  box.onchange = () => update({ alike: box.checked });
  const help = "A value below is given to all springs whose names differ from this one's only by a number or a side.";
  return [row(`all ${family().length} alike`, box, help)];
}

/** Draw the panel anew, and leave the user typing where they were. @param {HTMLElement} panel @param {boolean} isSame */
function redraw(panel, isSame) {
  const before = /** @type {HTMLInputElement | null} */ (panel.querySelector(":focus"));
  if (before) before.dataset.isReplaced = "yes";
  const attachment = selection();
  const rows = attachment
    ? attachmentRows(attachment)
    : table(store.schema, store.state.document, [], ["version", "attachment", "roles"]);
  const note = "This is in the model's own file. Change it, and the definition gets a copy that replaces it.";
  const isInherited = store.selected >= store.state.ids.length;
  fill(panel, isInherited && element("p", { className: "note" }, note), ...rows);
  const after = [...panel.querySelectorAll("input, select")].find((each) => each.ariaLabel === before?.ariaLabel);
  if (!isSame || !before || !(after instanceof HTMLElement)) return;
  after.focus();
  if (after instanceof HTMLInputElement && before.type === "text") {
    if (before.value !== before.defaultValue) after.value = before.value;
    after.setSelectionRange(before.selectionStart, before.selectionEnd);
  }
}

export function showPanel() {
  const panel = find("#panel");
  let [isHeld, isDue, selected] = [false, false, selectedId()];
  // A control that is replaced under the pointer would lose its drag or its click.
  const show = () => {
    isDue = isHeld;
    if (isHeld) return;
    redraw(panel, selected === selectedId());
    selected = selectedId();
  };
  panel.addEventListener("pointerdown", ({ target }) => {
    isHeld = !(target instanceof HTMLSelectElement);
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    addEventListener(ending, () => {
      isHeld = false;
      setTimeout(() => isDue && show());
    });
  }
  watch(["state", "selected"], show);
}
