// Questions for the user. Each resolves to the answer, or to null if there is none.

import { ask, attempt, complain } from "./api.js";
import { button, element, fill, icon, iconButton } from "./dom.js";
import { store, update } from "./store.js";

/** @typedef {{label: string, value: Value, icon?: string, note?: string, depth?: number}} Option */

/**
 * @param {string} title
 * @param {(close: (answer: Value) => void) => import("./dom.js").Child[]} content
 * @returns {Promise<Value>}
 */
export function dialog(title, content) {
  return new Promise((resolve) => {
    const box = element("dialog", { "aria-label": title, onclose: () => close(null) });
    const close = (/** @type {Value} */ answer) => {
      box.remove();
      resolve(answer);
    };
    const head = element(
      "header",
      {},
      element("h2", {}, title),
      iconButton("close", "Close", () => close(null)),
    );
    fill(box, head, ...content(close));
    box.addEventListener("pointerdown", (event) => event.target === box && close(null));
    document.body.append(box);
    box.showModal();
    /** @type {HTMLElement | null} */ (
      box.querySelector("[autofocus]") ?? box.querySelector("input, .primary")
    )?.focus();
  });
}

/** A list with a search field. The arrow keys move in it. @param {string} title @param {Option[]} options @param {Option} [extra] */
export function choose(title, options, extra) {
  return dialog(title, (close) => {
    const list = element("div", { className: "options", role: "listbox" });
    const search = element("input", { type: "search", placeholder: "Search", "aria-label": "Search" });
    let current = 0;
    const show = () => {
      const words = search.value.toLowerCase().split(/\s+/);
      const found = options.filter(({ label }) => words.every((word) => label.toLowerCase().includes(word)));
      current = Math.max(Math.min(current, found.length - 1), 0);
      const rows = found.map((option, index) => {
        const row = button("", () => close(option.value), { role: "option", "aria-selected": index === current });
        fill(row, option.icon && icon(option.icon), element("span", {}, option.label));
        if (option.note) row.append(element("small", {}, option.note));
        row.style.paddingLeft = `${10 + 10 * (search.value ? 0 : Math.min(option.depth ?? 0, 20))}px`;
        return row;
      });
      fill(list, ...rows, !rows.length && element("p", { className: "empty" }, "Nothing here."));
      rows[current]?.scrollIntoView({ block: "nearest" });
      return found;
    };
    search.oninput = () => {
      current = 0;
      show();
    };
    search.onkeydown = (event) => {
      if (!["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
      event.preventDefault();
      current += Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
      const option = show()[current];
      if (event.key === "Enter" && option) close(option.value);
    };
    show();
    return [
      search,
      list,
      extra &&
        element(
          "footer",
          {},
          button(extra.label, () => close(extra.value)),
        ),
    ];
  });
}

/** @param {"joint" | "skin"} what */
export function pickInViewport(what) {
  store.picking?.done(null);
  return new Promise((resolve) => {
    const done = (/** @type {Value} */ picked) => {
      update({ picking: null });
      resolve(picked);
    };
    update({ picking: { what, done } });
  });
}

/** @param {(name: string) => boolean} isWanted @returns {Promise<string | null>} */
export async function chooseJoint(isWanted = () => true) {
  const { nodes } = store.state.scene;
  /** @type {Map<number, number[]>} */
  const children = Map.groupBy(nodes.keys(), (index) => nodes[index].parent);
  const pending = (children.get(-1) ?? []).map((index) => [index, 0]).reverse();
  const options = [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [index, depth] = next;
    const { name, isJoint } = nodes[index];
    if (isJoint && isWanted(name)) options.push({ label: name, value: name, depth });
    const below = depth + Number(isJoint && isWanted(name));
    pending.push(...(children.get(index) ?? []).map((child) => [child, below]).reverse());
  }
  const answer = await choose("Choose a joint", options, { label: "Pick in the viewport", value: true });
  return answer === true ? pickInViewport("joint") : answer;
}

/** @param {string} kind What the schema's `x-names` says. @returns {Promise<string | null>} */
export function chooseName(kind) {
  if (kind === "joint") return chooseJoint();
  const { nodes, lozenges, clips } = store.state.scene;
  const names = {
    mesh: nodes.map((node) => node.mesh),
    socket: nodes.map((node) => node.socket),
    lozenge: lozenges.map((lozenge) => lozenge.name),
    clip: clips.map((clip) => clip.name),
  }[kind];
  const options = [...new Set(names)].flatMap((name) => (name ? [{ label: name, value: name }] : []));
  return choose(`Choose a ${kind}`, options);
}

let lastFolder = "";

/** @returns {Promise<string | null>} The path as the definition would write it. */
export async function chooseFile() {
  for (;;) {
    /** @type {Listing | undefined} */
    const listing = await ask(`files?${new URLSearchParams({ folder: lastFolder })}`).catch(complain);
    lastFolder = listing?.folder ?? "";
    if (!listing) return null;
    const up = listing.up === null ? [] : [{ label: "..", icon: "up", value: { folder: listing.up } }];
    const options = [
      ...up,
      ...listing.folders.map(({ name, path }) => ({ label: name, icon: "folder", value: { folder: path } })),
      ...listing.files.map(({ name, path }) => ({ label: name, value: path })),
    ];
    const answer = await choose("Choose a file", options, { label: "Add another folder", value: true });
    if (answer === true) await grantFolder();
    else if (typeof answer !== "object" || answer === null) return answer;
    else lastFolder = answer.folder;
  }
}

async function grantFolder() {
  const note =
    "The editor may then read all that is in it. Give its whole path, or that from the definition, such as ../props.";
  const folder = await askText("Add a folder", "", note, "Add");
  if (!folder) return;
  await attempt({ do: "grant", folder }).catch(complain);
  lastFolder = "";
}

/** @param {string} question @param {string} yes */
export function confirm(question, yes) {
  return dialog(question, (close) => [
    element(
      "footer",
      {},
      button("Cancel", () => close(null), { className: "primary" }),
      button(yes, () => close(true)),
    ),
  ]);
}

/** @param {string} title @param {string} value @param {string} note @param {string} verb @returns {Promise<string | null>} */
export function askText(title, value, note, verb) {
  return dialog(title, (close) => {
    const input = element("input", { value, "aria-label": title, spellcheck: false });
    input.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      close(input.value);
    };
    const done = button(verb, () => close(input.value), { className: "primary" });
    return [input, element("p", { className: "empty" }, note), element("footer", {}, done)];
  });
}
