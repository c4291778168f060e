// What the buttons and the keys do.

import { ask, complain, request, send, set } from "./api.js";
import { choose, chooseFile, chooseJoint, chooseName, pickInViewport } from "./dialogs.js";
import { element, sentence } from "./dom.js";
import { attachmentTypes, schemaOf, selectedId, selection, store, tell, update } from "./store.js";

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
  if (selection()) send({ do: what, id: selectedId(), ...more });
}

/** Switch a flag of an attachment that has it. @param {number} index @param {string} key */
export function toggle(index, key) {
  const attachment = store.state.document.attachment?.[index];
  const usual = attachment && schemaOf(attachment.type).properties[key]?.default;
  if (usual !== undefined)
    set(["attachment", store.state.ids[index], key], (attachment[key] ?? usual) === usual ? !usual : null);
}

/** @param {string} guide */
export function toggleGuide(guide) {
  update({ guides: store.guides.symmetricDifference(new Set([guide])) });
}

export function currentClip() {
  return store.state.scene.clips.find((clip) => clip.name === store.clip);
}

/** @param {number} time */
export function seek(time) {
  const { start, end } = currentClip() ?? { start: 0, end: 0 };
  update({ playing: false, time: Math.min(Math.max(time, start), end) });
}

export async function bake() {
  const count = store.state.scene.clips.length;
  const one = { label: `Only ${store.clip}`, value: store.clip };
  const clip = store.clip && count > 1 ? await choose("Bake", [{ label: `All ${count} clips`, value: "" }, one]) : "";
  if (clip === null || store.baking) return;
  try {
    /** @type {BakeStatus} */
    let baking = await ask("bake", { clip });
    while (!baking.isReady && !baking.error) {
      update({ baking });
      await new Promise((resolve) => setTimeout(resolve, 120));
      baking = await ask("baking");
    }
    if (baking.error) throw new Error(sentence(baking.error));
    const href = URL.createObjectURL(await (await request("baked")).blob());
    const download = store.state.file.replace(/\.\w+$/, "_baked.glb");
    element("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    tell(`Baked ${download}.`);
  } catch (error) {
    complain(error);
  }
  update({ baking: null });
}
