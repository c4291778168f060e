// What the buttons and the keys do.

import { send, set } from "./api.js";
import { choose, chooseFile, chooseJoint, chooseName, pickInViewport } from "./dialogs.js";
import { attachments, attachmentTypes, idsOf, schemaOf, selectedId, selection, store, tell, update } from "./store.js";

/** The keys a second that the timeline steps through, as in a bake. */
export const FPS = 30;

/** What each type of attachment needs before it can be made; for the rest that is a joint. @type {Record<string, () => Promise<string | null>>} */
const TARGETS = {
  skin: chooseFile,
  cloth: () => chooseName("mesh"),
  row: async () => (await chooseJoint((name) => /_x0+_y\d+$/.test(name)))?.replace(/\d+$/, "*") ?? null,
};

export async function add() {
  const options = attachmentTypes().map((type) => ({
    label: type,
    value: type,
    icon: type,
    note: schemaOf(type).description,
  }));
  const type = await choose("Add an attachment", options);
  if (type === "face") {
    const point = await pickInViewport("skin");
    if (point) await send({ do: "add", type, ...point });
  } else if (type) {
    const target = await (TARGETS[type] ?? chooseJoint)();
    if (target) await slowly("Adding", { do: "add", type, target });
  }
}

export async function stickToSkin() {
  const [id, point] = [selectedId(), await pickInViewport("skin")];
  if (point) await send({ do: "stick", id, ...point });
}

/** @param {string} busy @param {Table} command */
export async function slowly(busy, command) {
  update({ busy });
  await send(command);
  update({ busy: "" });
}

/** @param {string} what @param {Table} more */
export function onSelection(what, more = {}) {
  if (store.selected >= store.state.ids.length) tell("This is in the model's own file. Its values can be changed.");
  else if (selection()) send({ do: what, id: selectedId(), ...more });
}

/** Switch a flag of an attachment that has it. @param {number} index @param {string} key */
export function toggle(index, key) {
  const attachment = attachments()[index];
  const usual = attachment && schemaOf(attachment.type).properties[key]?.default;
  if (usual !== undefined)
    set(["attachment", idsOf()[index], key], (attachment[key] ?? usual) === usual ? !usual : null);
}

/** @param {string} guide */
export function toggleGuide(guide) {
  update({ guides: store.guides.symmetricDifference(new Set([guide])) });
}

/** The times that the timeline spans. A clip that follows begins a frame after the `join`. */
export function timeSpan() {
  const [clip, next] = [store.clip, store.next].map((name) =>
    store.state.scene.clips.find((each) => each.name === name),
  );
  const { start, end } = clip ?? { start: 0, end: 0 };
  return clip && next ? { start, join: end, end: end + 1 / FPS + next.end - next.start } : { start, join: null, end };
}

/** @param {number} time */
export function seek(time) {
  const { start, end } = timeSpan();
  update({ playing: false, time: Math.min(Math.max(time, start), end) });
}

export async function addClips() {
  const [path, known] = [await chooseFile(), new Set(store.state.scene.clips.map(({ name }) => name))];
  if (!path) return;
  const value = [...new Set([...(store.state.document.clips ?? []), path])];
  await slowly("Reading", { do: "set", keys: ["clips"], value });
  const added = store.state.scene.clips.filter(({ name }) => !known.has(name));
  if (added.length) update({ clip: added[0].name, time: 0, playing: true });
  else if (!store.state.problem) tell(`${path} has brought no clip.`, true);
}
