// Saving, and the questions that it may raise.

import { attempt, complain, Refusal, send } from "./api.js";
import { askText, confirm, dialog } from "./dialogs.js";
import { button, element, prose } from "./dom.js";
import { store } from "./store.js";

const [CONFLICT, LOSSY] = [409, 412];

export async function save(asCopy = false) {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  const { file, isNew } = store.state;
  const note = "It goes beside the definition. End the name with .toml or .cdf.";
  const offer = asCopy ? file.replace(/\.\w+$/, "-copy$&") : file;
  const name = asCopy || isNew ? await askText(asCopy ? "Save a copy" : "Save", offer, note, "Save") : file;
  if (!name) return;
  if (asCopy && !isNew && name === file && !(await confirm(`${file} is the original.`, "Overwrite it"))) return;
  await saveAsking({ do: "save", name, overwrite: false, ask: true }, asCopy);
}

/** @param {Table} command @param {boolean} asCopy @returns {Promise<void>} */
async function saveAsking(command, asCopy) {
  try {
    await attempt(command);
  } catch (error) {
    const again = error instanceof Refusal ? await answerTo(error, command, asCopy) : complain(error);
    if (again) await saveAsking({ ...command, ...again }, asCopy);
  }
}

/** What to change in a save that was refused, if it is to be tried again. @param {Refusal} refusal @param {Table} command @param {boolean} asCopy */
async function answerTo(refusal, command, asCopy) {
  if (refusal.status === LOSSY) {
    const name = command.name.replace(/\.\w+$/, ".toml");
    return dialog(`${command.name} cannot hold all of this`, (close) => [
      element("p", {}, ...prose(refusal.message.replace(/^left out/, "it would leave out"))),
      element(
        "footer",
        {},
        button("Save without that", () => close({ ask: false })),
        button(`Save as ${name}`, () => close({ name, switch: !asCopy, overwrite: false }), { className: "primary" }),
      ),
    ]);
  }
  if (refusal.status !== CONFLICT) return complain(refusal);
  await send({ do: "look" });
  if (store.state.collisions.length && command.name === store.state.file) return (await resolveCollisions()) && {};
  return (await confirm(refusal.message, "Overwrite it")) && { overwrite: true };
}

/** Ask which side to keep of each value that was changed both here and on disk. Resolves to whether that was answered. */
export async function resolveCollisions() {
  const { file, collisions } = store.state;
  const kept = new Set(collisions.map(({ key }) => key));
  /** @param {string} key @param {string} side @param {Value} value */
  const choice = (key, side, value) => {
    const isOurs = side === "Here";
    const onchange = () => (isOurs ? kept.add(key) : kept.delete(key));
    const shown = value === null ? "(removed)" : JSON.stringify(value);
    const input = element("input", { type: "radio", name: key, checked: isOurs, onchange });
    return element("label", {}, input, `${side}:`, element("code", {}, shown));
  };
  const rows = collisions.map(({ key, label, ours, theirs }) =>
    element("fieldset", {}, element("legend", {}, label), choice(key, "Here", ours), choice(key, "On disk", theirs)),
  );
  const isAnswered = await dialog(`${file} was changed here and on disk`, (close) => [
    element("p", { className: "empty" }, "All other edits of both are kept."),
    element("div", { className: "collisions" }, ...rows),
    element(
      "footer",
      {},
      button("Merge", () => close(true), { className: "primary" }),
    ),
  ]);
  if (isAnswered) await send({ do: "reload", keep: [...kept] });
  return Boolean(isAnswered);
}
