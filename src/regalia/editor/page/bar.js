// The bar at the top, and the buttons over the viewport.

import { toggleGuide } from "./actions.js";
import { send } from "./api.js";
import { button, element, fill, find, iconButton } from "./dom.js";
import { bake, cancel, check } from "./jobs.js";
import { showShortcuts } from "./keys.js";
import { save } from "./saving.js";
import { store, update, watch } from "./store.js";
import { GUIDES } from "./viewport/guides.js";

const TOOLS = /** @type {const} */ ([
  ["translate", "Move (W)"],
  ["rotate", "Rotate (E)"],
  ["scale", "Size (R)"],
  ["drag", "Drag the character (G)"],
]);

export function showBar() {
  const status = element("span", { id: "file" });
  const progress = element("progress", { "aria-label": "Baking" });
  const stop = iconButton("close", "Cancel the bake", () => cancel("bake"));
  const undo = iconButton("undo", "Undo", () => send({ do: "undo" }));
  const redo = iconButton("redo", "Redo", () => send({ do: "redo" }));
  const baker = button("Bake", bake, { className: "primary", title: "Bake or export (Ctrl+B)" });
  fill(
    find("#bar"),
    element("img", { src: "icon.svg", alt: "" }),
    element("h1", {}, "Regalia"),
    status,
    progress,
    stop,
    undo,
    redo,
    button("Keys", showShortcuts, { className: "quiet" }),
    button("Save a copy", () => save(true), { className: "quiet" }),
    button("Save", () => save(), { title: "Ctrl+S" }),
    button("Check", check, { title: "Check all clips (C)" }),
    baker,
  );
  watch(["state", "baking", "busy"], () => {
    const { file, isNew, isUnsaved, canUndo, canRedo } = store.state;
    const note = store.busy ? `${store.busy}…` : isNew ? "new" : isUnsaved && "unsaved";
    fill(status, file, note && element("small", {}, note));
    document.title = `${isUnsaved ? "• " : ""}${file} · Regalia`;
    [undo.disabled, redo.disabled, baker.disabled] = [!canUndo, !canRedo, Boolean(store.baking)];
    progress.hidden = stop.hidden = !store.baking;
    progress.value = store.baking ? store.baking.done / store.baking.total : 0;
  });
  watch(["tool", "guides"], () => {
    const tools = TOOLS.map(([tool, label]) =>
      iconButton(tool, label, () => update({ tool }), { "aria-pressed": store.tool === tool }),
    );
    const guides = GUIDES.map((guide, index) =>
      button(guide, () => toggleGuide(guide), { "aria-pressed": store.guides.has(guide), title: `Key ${index + 1}` }),
    );
    fill(find("#tools"), element("div", {}, ...tools), element("div", {}, ...guides));
  });
}
