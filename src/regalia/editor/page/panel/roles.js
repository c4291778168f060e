// Which joint is the hips, an arm or a finger, and correcting that.

import { slowly } from "../actions.js";
import { choose, chooseJoint } from "../dialogs.js";
import { button, element, fill, find, iconButton } from "../dom.js";
import { store, update, watch } from "../store.js";
import { row } from "./panel.js";

/** "leftUpperArm" as "left upper arm". @param {string} role */
export function spoken(role) {
  return role.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
}

/** @param {string} role */
export function sideOf(role) {
  return /^(left|right)/.exec(role)?.[0] ?? "middle";
}

/** Fingers, eyes and the jaw lie too close together to be labelled all at once. @param {string} role */
export function isMinor(role) {
  return /Thumb|Index|Middle|Ring|Little|Eye|jaw/.test(role);
}

/** @param {string} role @param {string | null} joint */
function give(role, joint) {
  return slowly("Retargeting", { do: "role", role, joint });
}

/** @param {string} joint */
export async function chooseRole(joint) {
  const { roles, nodes } = store.state.scene;
  const options = roles.map(({ role, node }) => ({
    label: spoken(role),
    value: role,
    note: node === null ? "" : `now ${nodes[node].name}`,
  }));
  const role = await choose(`The role of ${joint}`, options);
  if (role) await give(role, joint);
}

/** @param {SceneDescription["roles"][0]} entry */
function roleRow({ role, node, reason }) {
  const given = store.state.document.roles?.[role];
  const name = given ?? (node === null ? "none" : store.state.scene.nodes[node].name);
  const pick = async () => {
    const joint = await chooseJoint();
    if (joint) await give(role, joint);
  };
  const { problem } = store.state;
  const controls = element(
    "div",
    { className: "beside" },
    button(name, pick, {
      "aria-label": spoken(role),
      "aria-pressed": Boolean(given),
      className: node === null ? "quiet" : "",
    }),
    given && iconButton("undo", `Find the ${spoken(role)} again`, () => give(role, null)),
  );
  const help = given ? "The definition gives this." : reason ? `Found: ${reason}.` : "No joint was found for this.";
  const fault = problem?.keys[0] === "roles" && problem.keys[1] === role ? problem.message : undefined;
  const made = row(spoken(role), controls, help, "", fault);
  made.classList.add(sideOf(role));
  made.addEventListener("pointerenter", () => update({ role }));
  made.addEventListener("pointerleave", () => update({ role: "" }));
  return made;
}

export function showRoles() {
  watch(["state", "tab"], () => {
    if (store.tab !== "roles") return;
    const { roles } = store.state.scene;
    const isFound = roles.some(({ reason }) => reason);
    const note = isFound
      ? "Clips from other rigs move each joint by its role."
      : "This is not taken for a humanoid. If it is one, give the upper and lower part of each arm and leg.";
    fill(
      find("#roles"),
      element("p", { className: "note" }, note),
      ...roles.filter(({ role }) => !isMinor(role)).map(roleRow),
      element("h3", {}, "Fingers and face"),
      ...roles.filter(({ role }) => isMinor(role)).map(roleRow),
    );
  });
}
