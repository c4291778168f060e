// The tabs of the panel on the right.

import { button, fill, find } from "../dom.js";
import { store, update, watch } from "../store.js";

const TABS = /** @type {const} */ ([
  ["values", "Values", "#panel", "Point at a value to see what it does. Clear one to get its default."],
  ["paint", "Paint", "#paint", "Drag on the character to paint, and beside it to look around."],
  ["roles", "Roles", "#roles", "Click a joint in the viewport to give it a role."],
  ["check", "Problems", "#check", "Click a problem to see it in the bake, with its triangles in red."],
]);

export function showTabs() {
  watch(["tab"], () => {
    const tabs = TABS.map(([tab, label, panel, help]) => {
      const isShown = tab === store.tab;
      find(panel).hidden = !isShown;
      if (isShown) fill(find("#help"), help);
      return button(label, () => update({ tab }), { role: "tab", "aria-selected": isShown });
    });
    fill(find("#tabs"), ...tabs);
  });
}
