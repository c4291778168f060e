// A control for each kind of value in the schema.

import { newGesture } from "../api.js";
import { chooseFile, chooseName } from "../dialogs.js";
import { button, element, iconButton } from "../dom.js";

/**
 * @typedef {object} Slot One value, and how to change it.
 * @property {Schema} schema
 * @property {Value} value Undefined where the document leaves it to the default. It follows each change at once, so
 *   what a control does next starts from that, and not from what it was drawn with.
 * @property {number} [inForce] What the character has, where the default depends on other values.
 * @property {string} label Unique in the panel, so the focus can be found again.
 * @property {(value: Value, gesture?: string) => void} change Null gives the default.
 * @property {boolean} [mayRamp]
 */

/** What is not a number goes to the server as it was typed, and gets the same answer as it would in a file. @param {string} text */
function parsed(text) {
  const number = Number(text.replace("−", "-"));
  return text.trim() === "" ? null : Number.isFinite(number) ? number : text;
}

/** @param {Slot} slot @param {(text: string) => Value} read */
function textInput({ schema, value, label, change }, read = (text) => text || null) {
  const shown = typeof value === "number" ? String(Number(value.toPrecision(7))) : String(value ?? "");
  const placeholder = String(schema.default ?? (schema.type === "string" ? "" : "auto"));
  const input = element("input", { type: "text", defaultValue: shown, placeholder, "aria-label": label });
  input.spellcheck = false;
  const commit = () => {
    if (input.value === input.defaultValue || input.dataset.isReplaced) return;
    input.defaultValue = input.value;
    change(read(input.value));
  };
  input.onblur = commit;
  input.onkeydown = ({ key }) => {
    if (key === "Escape") input.value = input.defaultValue;
    if (key === "Enter") commit();
  };
  return input;
}

/** @param {Slot} slot */
function number(slot) {
  const { minimum, maximum, type } = slot.schema;
  // Most of a wide range is seldom wanted, so its slider gives small values more room.
  const power = type === "integer" || maximum <= 1 || slot.schema["x-unit"] === "degrees" ? 1 : maximum > 1e4 ? 8 : 4;
  const eased = (/** @type {number} */ x, /** @type {number} */ by) => Math.sign(x) * Math.abs(x) ** by;
  const input = textInput(slot, parsed);
  const slider = element("input", { type: "range", step: "any", tabIndex: -1, "aria-label": `${slot.label} slider` });
  Object.assign(slider, { min: eased(minimum, 1 / power), max: eased(maximum, 1 / power) });
  slider.value = String(eased(Number(slot.value ?? slot.schema.default ?? slot.inForce) || 0, 1 / power));
  const gesture = newGesture();
  slider.oninput = () => {
    const exact = eased(Number(slider.value), power);
    const round = type === "integer" ? Math.round(exact) : Number(Number(exact.toPrecision(3)).toFixed(4));
    const value = Math.min(Math.max(round, minimum), maximum);
    input.value = input.defaultValue = String(value);
    slot.change(value, gesture);
  };
  return element("div", { className: "number" }, slider, input);
}

/** @param {Slot} slot */
function ramped(slot) {
  const { value, label, change } = slot;
  const schema = { ...slot.schema.anyOf[0], default: slot.schema.default };
  const isRamp = typeof value === "object";
  const flip = () => {
    const now = slot.value ?? schema.default ?? Math.max(slot.inForce ?? 1, schema.minimum);
    change(typeof now === "object" ? now.root : { root: now, tip: now });
  };
  const ends = ["root", "tip"].map((end) => {
    /** @type {Slot["change"]} */
    const changeEnd = (given, gesture) => change({ ...slot.value, [end]: given ?? slot.value[end] }, gesture);
    const made = isRamp && number({ schema, value: value[end], label: `${label} ${end}`, change: changeEnd });
    return made && element("div", { className: "beside end" }, element("small", {}, end), made);
  });
  return element(
    "div",
    { className: "beside" },
    isRamp ? element("div", { className: "stack" }, ...ends) : number({ ...slot, schema }),
    (slot.mayRamp || isRamp) && iconButton("ramp", `Ramp ${label} from root to tip`, flip, { "aria-pressed": isRamp }),
  );
}

/** @param {Slot} slot */
function vector({ schema, value, label, change }) {
  const parts = value ?? schema.default ?? Array(schema.minItems).fill(undefined);
  /** @type {HTMLInputElement[]} */
  const inputs = parts.map((/** @type {Value} */ part, /** @type {number} */ index) =>
    textInput({
      schema: { ...schema.items, default: part },
      value: value && part,
      label: `${label} ${"xyzw"[index]}`,
      change: () => {
        // A number that was not touched keeps the digits that are not shown.
        const typed = inputs.map(({ value }, n) => (value === shown[n] ? parts[n] : parsed(value)) ?? null);
        const fallback = (/** @type {number} */ n) => schema.default?.[n] ?? Math.max(schema.items.minimum, 0);
        change(inputs.some((input) => input.value) ? typed.map((given, n) => given ?? fallback(n)) : null);
      },
    }),
  );
  const shown = inputs.map((input) => input.value);
  return element("div", { className: "vector" }, ...inputs);
}

/** @param {Schema} schema */
function chooserFor(schema) {
  const names = schema["x-names"];
  return schema["x-kind"] === "file" ? chooseFile : names ? () => chooseName(names) : null;
}

/** @param {Slot} slot */
function text(slot) {
  const chooser = chooserFor(slot.schema);
  const pick = async () => {
    const answer = await chooser?.();
    if (answer) slot.change(answer);
  };
  const picture = slot.schema["x-kind"] === "file" ? "folder" : "search";
  const opener = chooser && iconButton(picture, `Choose ${slot.label}`, pick);
  return element("div", { className: "beside" }, textInput(slot), opener);
}

/** @param {Slot} slot */
function color(slot) {
  const value = /^#[\da-f]{6}/i.exec(slot.value ?? "")?.[0] ?? "#ffffff";
  const well = element("input", { type: "color", value, "aria-label": `Choose ${slot.label}` });
  well.onchange = () => slot.change(well.value);
  return element("div", { className: "beside" }, textInput(slot), well);
}

/** @param {Slot} slot */
function flag(slot) {
  const { schema, value, label, change } = slot;
  if (schema.default === undefined) {
    /** @type {Slot["change"]} */
    const answer = (word) => change(word === "auto" ? null : word === "yes");
    return select(label, ["auto", "yes", "no"], value === undefined ? "auto" : value ? "yes" : "no", answer);
  }
  const box = element("input", { type: "checkbox", checked: value ?? schema.default, "aria-label": label });
  box.onchange = () => change(box.checked === schema.default ? null : box.checked);
  return box;
}

/** @param {string} label @param {string[]} options @param {string} value @param {Slot["change"]} change */
export function select(label, options, value, change) {
  const rows = options.map((option) => element("option", { selected: option === value }, option));
  const made = element("select", { "aria-label": label }, ...rows);
  made.onchange = () => change(made.value);
  return made;
}

/** @param {Slot} slot */
function many(slot) {
  const { schema, label, change } = slot;
  /** A row that has been removed is null. @type {Value[]} */
  const items = [...(slot.value ?? schema.default ?? [])];
  const rows = items.map((item, index) => {
    /** @type {Slot["change"]} */
    const changeItem = (given) => {
      items[index] = given;
      change(items.filter((each) => each !== null));
    };
    const own = { schema: schema.items, value: item, label: `${label} ${index + 1}`, change: changeItem };
    const remove = iconButton("close", `Remove ${own.label}`, () => changeItem(null));
    return element("div", { className: "beside" }, textInput(own), remove);
  });
  const add = async () => {
    const item = await chooserFor(schema.items)?.();
    if (item) change([...[slot.value ?? []].flat(), item]);
  };
  return element("div", { className: "stack" }, ...rows, button("Add", add, { "aria-label": `Add to ${label}` }));
}

/** @param {Slot} slot */
function lookup({ schema, value, label, change }) {
  const entries = Object.entries(value ?? {});
  const [keys, values] = [schema.propertyNames, schema.additionalProperties];
  const store = () => {
    const left = entries.filter((entry) => !entry.includes(null));
    change(left.length ? Object.fromEntries(left) : null);
  };
  const rows = entries.map(([key, held], index) => {
    /** @param {0 | 1} part Its key or its value. @param {Value} given */
    const put = (part, given) => {
      entries[index][part] = given;
      store();
    };
    const name = textInput({ schema: keys, value: key, label: `${label} ${index + 1}`, change: (to) => put(0, to) });
    const remove = iconButton("close", `Remove ${label} ${key}`, () => put(0, null));
    const own = control({ schema: values, value: held, label: `${label} ${key}`, change: (to) => put(1, to) });
    return element("div", { className: "stack entry" }, element("div", { className: "beside" }, name, remove), own);
  });
  const add = async () => {
    const key = await (chooserFor(keys)?.() ?? `name_${entries.length + 1}`);
    const usual = { flag: true, vector: [0, 0, 0], many: [] }[values["x-kind"]] ?? 0;
    const held = key && (await (chooserFor(values)?.() ?? usual));
    if (!key || held === null) return;
    entries.push([key, held]);
    store();
  };
  return element("div", { className: "stack" }, ...rows, button("Add", add, { "aria-label": `Add to ${label}` }));
}

/** A word or a number; or a file, or a table that the panel then lists. @param {Slot} slot */
function textOr(slot) {
  const { value, label, change } = slot;
  const [first, second] = slot.schema.anyOf;
  const isOther = value !== undefined && typeof value !== "string";
  if (second["x-kind"] === "table") {
    const flip = () => change(isOther ? null : {});
    const file = !isOther && text({ ...slot, schema: first });
    return element("div", { className: "beside" }, file, button("Changes", flip, { "aria-pressed": isOther }));
  }
  const isWord = first.enum.includes(value);
  const word = button(first.enum[0], () => change(isWord ? null : first.enum[0]), { "aria-pressed": isWord });
  word.title = `Set ${label} to ${first.enum[0]}`;
  return element("div", { className: "stack" }, !isWord && control({ ...slot, schema: second }), word);
}

/** A list of names has a row for each. Numbers are typed with commas between them. @param {Slot} slot */
function oneOrMany(slot) {
  const [one, list] = slot.schema.anyOf;
  if (one["x-kind"] === "number") return commaList(slot);
  if (!Array.isArray(slot.value)) return control({ ...slot, schema: one });
  return control({
    ...slot,
    schema: list,
    change: (items) => slot.change(items.length > 1 ? items : (items[0] ?? null)),
  });
}

/** @param {Slot} slot */
function commaList(slot) {
  return textInput(slot, (typed) => (typed.includes(",") ? typed.split(",").map(parsed) : parsed(typed)));
}

/** One number for all clips, or one for each of some. @param {Slot} slot */
function byClip(slot) {
  const { value, label, change } = slot;
  const [one, table] = slot.schema.anyOf;
  const isTable = typeof value === "object";
  const flip = () => change(isTable ? null : { "*": slot.value ?? slot.schema.default });
  const toggle = button("By clip", flip, { "aria-pressed": isTable, "aria-label": `Give ${label} by clip` });
  const schema = isTable ? table : { ...one, default: slot.schema.default };
  return element("div", { className: "stack" }, control({ ...slot, schema }), toggle);
}

/** @type {Record<string, (slot: Slot) => HTMLElement>} */
const CONTROLS = {
  number,
  ramped,
  vector,
  rotation: vector,
  text,
  name: text,
  file: text,
  color,
  flag,
  choice: ({ schema, value, label, change }) =>
    select(label, schema.enum, value ?? schema.default, (word) => change(word === schema.default ? null : word)),
  many,
  lookup,
  textor: textOr,
  listor: commaList,
  oneormany: oneOrMany,
  byclip: byClip,
};

/** @param {Slot} slot */
export function control(slot) {
  const own = { ...slot };
  own.change = (value, gesture) => {
    own.value = value ?? undefined;
    slot.change(value, gesture);
  };
  return CONTROLS[slot.schema["x-kind"]](own);
}
