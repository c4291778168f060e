// Keyboard shortcuts, and the list of them.

import { add, FPS, onSelection, seek, toggle, toggleGuide } from "./actions.js";
import { send } from "./api.js";
import { dialog } from "./dialogs.js";
import { element, find } from "./dom.js";
import { bake, check } from "./jobs.js";
import { save } from "./saving.js";
import { attachments, store, update } from "./store.js";
import { GUIDES } from "./viewport/guides.js";

/** @param {number} by */
const select = (by) => update({ selected: Math.min(Math.max(store.selected + by, -1), attachments().length - 1) });

function rename() {
  update({ tab: "values" });
  /** @type {HTMLInputElement | null} */ (find("#panel input"))?.select();
}

/** @typedef {[keys: string, meaning: string, act: () => unknown]} Shortcut */

/** @type {Shortcut[]} */
const SHORTCUTS = [
  ["Space", "Play or pause", () => update({ playing: !store.playing })],
  ["Left", "A frame back", () => seek(store.time - 1 / FPS)],
  ["Right", "A frame on", () => seek(store.time + 1 / FPS)],
  ["B", "Bind pose", () => update({ clip: null, playing: false, time: 0 })],
  ["L", "Live rods, or the bake", () => update({ baked: !store.baked })],
  ["P", "Paint, or stop painting", () => update({ tab: store.tab === "paint" ? "values" : "paint" })],
  ["C", "Check all clips", check],
  ["F", "Frame the character", () => find("#view").dispatchEvent(new Event("frame"))],
  ["W", "Move", () => update({ tool: "translate" })],
  ["E", "Rotate", () => update({ tool: "rotate" })],
  ["R", "Size", () => update({ tool: "scale" })],
  ["G", "Drag the character; or hold Shift", () => update({ tool: "drag" })],
  ...GUIDES.map((guide, n) => /** @type {Shortcut} */ ([`${n + 1}`, `Show ${guide}`, () => toggleGuide(guide)])),
  ["Up", "Select the one above", () => select(-1)],
  ["Down", "Select the one below", () => select(1)],
  ["Alt+Up", "Move it up the list", () => onSelection("move", { by: -1 })],
  ["Alt+Down", "Move it down the list", () => onSelection("move", { by: 1 })],
  ["A", "Add an attachment", add],
  ["F2", "Rename", rename],
  ["Ctrl+D", "Duplicate", () => onSelection("duplicate")],
  ["M", "Mirror", () => onSelection("mirror")],
  ["H", "Hide or show", () => toggle(store.selected, "hidden")],
  ["S", "Switch its simulation off or on", () => toggle(store.selected, "simulate")],
  ["Delete", "Delete", () => onSelection("delete")],
  ["Escape", "Stop picking, or deselect", () => (store.picking ? store.picking.done(null) : update({ selected: -1 }))],
  ["Ctrl+Z", "Undo", () => send({ do: "undo" })],
  ["Ctrl+Shift+Z", "Redo", () => send({ do: "redo" })],
  ["Ctrl+Y", "Redo", () => send({ do: "redo" })],
  ["Ctrl+S", "Save", () => save()],
  ["Ctrl+B", "Bake or export", bake],
  ["?", "This list", showShortcuts],
];

export function showShortcuts() {
  const rows = SHORTCUTS.map(([keys, meaning]) => element("p", {}, element("kbd", {}, keys), meaning));
  return dialog("Keys", () => [element("div", { className: "shortcuts" }, ...rows)]);
}

/** @param {KeyboardEvent} event */
function chord({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key.replace("Arrow", "");
  const isCommand = ctrlKey || metaKey;
  return [isCommand && "Ctrl", altKey && "Alt", isCommand && shiftKey && "Shift", name].filter(Boolean).join("+");
}

export function listenToKeys() {
  // A slider, a list or a checkbox has the keys only if it was reached with Tab, and not once it has been pointed at.
  let isTabbed = false;
  document.addEventListener("pointerdown", () => {
    isTabbed = false;
  });
  document.addEventListener("keydown", (event) => {
    const [keys, target] = [chord(event), /** @type {HTMLElement} */ (event.target)];
    if (!target.isConnected || document.querySelector("dialog")) return;
    const isEdited =
      target instanceof HTMLInputElement && target.type === "text" && target.value !== target.defaultValue;
    isTabbed ||= keys === "Tab";
    const takesKeys = target.matches(
      isTabbed ? "input[type=text], input[type=search], select" : "input[type=text], input[type=search]",
    );
    if (takesKeys && keys === "Escape") return target.blur();
    if (takesKeys && keys !== "Ctrl+S" && (isEdited || !keys.startsWith("Ctrl"))) return;
    if (isTabbed && target.matches("#right input") && ["Left", "Right", "Up", "Down", "Space"].includes(keys)) return;
    if (keys === "Space" && target.matches("button:focus-visible, summary")) return;
    const shortcut = SHORTCUTS.find(([own]) => own === keys);
    if (!shortcut) return;
    event.preventDefault();
    shortcut[2]();
  });
  // A clicked button keeps the focus, and would take the next Space for itself.
  document.addEventListener("pointerup", ({ target }) => {
    if (target instanceof Element && !target.closest("dialog")) target.closest("button")?.blur();
  });
}
