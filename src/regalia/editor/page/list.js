// The ordered list of attachments.

import { add, onSelection, slowly, toggle } from "./actions.js";
import { send } from "./api.js";
import { button, element, fill, find, icon, iconButton } from "./dom.js";
import { attachments, idsOf, schemaOf, store, update, watch } from "./store.js";

/** @param {Table} attachment */
function isSimulated(attachment) {
  const hasTable = attachment.pendulum || attachment.spring || attachment.projection;
  return Boolean(hasTable) || ["chain", "row", "cloth"].includes(attachment.type);
}

/** @param {number} index @param {string} type @param {string} name @param {import("./dom.js").Child[]} switches */
function row(index, type, name, ...switches) {
  const { problem } = store.state;
  const isWrong = problem && (problem.keys[0] === "attachment" ? problem.keys[1] : -1) === index;
  return element(
    "li",
    {
      role: "option",
      className: isWrong ? "wrong" : "",
      title: type,
      "aria-label": name,
      "aria-selected": index === store.selected,
      onclick: () => update({ selected: index }),
    },
    icon(type),
    element("span", {}, name),
    ...switches,
  );
}

/** @param {Table} attachment @param {number} index */
function attachmentRow(attachment, index) {
  /** @param {string} picture @param {string} label @param {string} key @param {boolean} isOn */
  const flag = (picture, label, key, isOn) =>
    iconButton(picture, label, () => toggle(index, key), { "aria-pressed": isOn });
  const made = row(
    index,
    attachment.type,
    String(attachment.name ?? ""),
    isSimulated(attachment) && flag("swing", "Simulate", "simulate", attachment.simulate !== false),
    schemaOf(attachment.type).properties.hidden && flag("eye", "Show", "hidden", !attachment.hidden),
  );
  if (index >= store.state.ids.length) {
    made.classList.add("inherited");
    return made;
  }
  made.draggable = true;
  made.ondragstart = (event) => event.dataTransfer?.setData("text/x-attachment", String(store.state.ids[index]));
  made.ondragover = (event) => event.preventDefault();
  made.ondrop = (event) => {
    const from = event.dataTransfer?.getData("text/x-attachment");
    if (from) send({ do: "move", id: Number(from), to: index });
  };
  return made;
}

export function showList() {
  const list = element("ul", { role: "listbox", "aria-label": "Attachments" });
  const changes = [
    iconButton("up", "Move up", () => onSelection("move", { by: -1 })),
    iconButton("down", "Move down", () => onSelection("move", { by: 1 })),
    iconButton("duplicate", "Duplicate", () => onSelection("duplicate")),
    iconButton("mirror", "Mirror", () => onSelection("mirror")),
    iconButton("delete", "Delete", () => onSelection("delete")),
  ];
  // The second click of a double one would act on whatever the first has left selected.
  changes.at(-1)?.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), true);
  fill(
    find("#attachments"),
    element("header", {}, element("h2", {}, "Attachments"), iconButton("add", "Add", add)),
    list,
    element("footer", {}, ...changes),
    element(
      "footer",
      {},
      button("Find loose parts", () => slowly("Looking", { do: "find" }), {
        title: "Rig capes, skirts, hair and tails that do not swing yet",
      }),
      button("Fit lozenges", () => slowly("Fitting", { do: "fit" }), { title: "Add collision shapes for the body" }),
    ),
  );
  let shown = "";
  watch(["state", "selected"], () => {
    const own = store.state.ids.length;
    for (const change of changes) change.disabled = store.selected < 0 || store.selected >= own;
    // Rows that are replaced between a press and its release would lose the click.
    const looks = attachments().map((each) => [each.name, each.type, each.hidden, each.simulate, isSimulated(each)]);
    const wanted = JSON.stringify([looks, idsOf(), own, store.selected, store.state.problem?.keys]);
    if (wanted === shown) return;
    shown = wanted;
    const rows = attachments().map(attachmentRow);
    const heading = rows[own] && element("h3", { role: "presentation" }, "In the model's own file");
    fill(list, row(-1, "character", "Character"), ...rows.slice(0, own), heading, ...rows.slice(own));
    list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  });
}
