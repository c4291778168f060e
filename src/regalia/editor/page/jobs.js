// What the server does in the background: a bake or an export to download, and the check.

import { ask, complain, request } from "./api.js";
import { dialog } from "./dialogs.js";
import { button, element } from "./dom.js";
import { store, tell, update } from "./store.js";

/** How often a job is asked how far it is, in milliseconds. */
const POLL = 150;
/** A name and a note for each format. @type {Record<string, [string, string]>} */
const FORMATS = {
  glb: ["glTF, binary", ".glb, for any engine"],
  gltf: ["glTF, text", ".gltf"],
  fbx: ["FBX", ".fbx, for Unity and Unreal"],
  vrm: ["VRM", ".vrm, an avatar with spring bones"],
  three: ["three.js", "a zipped folder, with live motion"],
  godot: ["Godot", "a zipped folder, with spring bones"],
};

/** @typedef {"bake" | "check"} Job */

/** @type {Set<Job>} */
const cancelled = new Set();

/** @param {Job} job */
export function cancel(job) {
  cancelled.add(job);
  return ask("cancel", { job }).catch(complain);
}

/**
 * Start a job and follow it. Resolves to all that the server has said of it, or to null if it did not finish.
 * @param {Job} job @param {"baking" | "checking"} key Its route, and its place in the store. @param {Table} body
 */
async function run(job, key, body) {
  cancelled.delete(job);
  try {
    update({ [key]: { done: 0, total: 1 } });
    const status = await ask(job, body);
    while (!status.isReady && !cancelled.has(job)) {
      if (status.error) throw new Error(status.error);
      update({ [key]: { ...status } });
      await new Promise((resolve) => setTimeout(resolve, POLL));
      Object.assign(status, await ask(key));
    }
    return cancelled.has(job) ? null : status;
  } catch (error) {
    return complain(error) ?? null;
  } finally {
    update({ [key]: null });
  }
}

export async function check() {
  update({ tab: "check" });
  if (!store.checking && (await run("check", "checking", {}))) update({ checked: await ask("checked") });
}

const chosen = { format: "glb", isAlone: false, optimize: false };

/** @param {string[]} formats */
function askHow(formats) {
  /** @param {"radio" | "checkbox"} type @param {boolean} checked @param {string[]} words @param {(isOn: boolean) => void} change */
  const choice = (type, checked, [label, note], change) => {
    const input = element("input", { type, name: type, checked, "aria-label": label });
    input.onchange = () => change(input.checked);
    return element("label", {}, input, label, element("small", {}, note));
  };
  const { length } = store.state.scene.clips;
  const optimize = choice("checkbox", chosen.optimize, ["Optimize", "smaller, with fewer draw calls"], (isOn) => {
    chosen.optimize = isOn;
  });
  const follow = (/** @type {string} */ format) => {
    [chosen.format, optimize.hidden] = [format, ["vrm", "three", "godot"].includes(format)];
  };
  follow(chosen.format);
  const rows = formats.map((format) =>
    choice("radio", format === chosen.format, FORMATS[format] ?? [format, ""], () => follow(format)),
  );
  const alone = choice("checkbox", chosen.isAlone, [`Only ${store.clip}`, `and not all ${length} clips`], (isOn) => {
    chosen.isAlone = isOn;
  });
  alone.hidden = !store.clip || length < 2;
  return dialog("Bake or export", (close) => {
    const done = () => {
      const clip = chosen.isAlone && !alone.hidden ? store.clip : "";
      close({ format: chosen.format, clip, optimize: chosen.optimize && !optimize.hidden });
    };
    return [
      element("div", { className: "choices" }, ...rows),
      element("div", { className: "choices" }, alone, optimize),
      element("footer", {}, button("Download", done, { className: "primary", autofocus: true })),
    ];
  });
}

export async function bake() {
  try {
    const how = !store.baking && (await askHow(await ask("formats")));
    const status = how && (await run("bake", "baking", how));
    if (!status) return;
    const href = URL.createObjectURL(await (await request("baked")).blob());
    element("a", { href, download: status.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    update({ losses: status.warnings });
    tell(`Baked ${status.name}.`);
  } catch (error) {
    complain(error);
  }
}
