// The names of roles, beside their joints.

import * as THREE from "three";
import { element, fill, find } from "../dom.js";
import { isMinor, sideOf, spoken } from "../panel/roles.js";
import { store } from "../store.js";
import { onCanvas } from "./pointer.js";

/** The height of a label, in pixels. */
const LINE = 15;

/** @param {import("./viewport.js").View} view */
export function showLabels(view) {
  const nodes = store.tab === "roles" && view.figure?.look === store.state.scene.look ? view.figure.nodes : [];
  const places = store.state.scene.roles.flatMap(({ role, node }) => {
    const joint = node !== null && (!isMinor(role) || role === store.role) && nodes[node];
    return joint ? [{ role, at: onCanvas(view, joint.getWorldPosition(new THREE.Vector3())) }] : [];
  });
  const middle = places.reduce((sum, { at }) => sum + at.x, 0) / places.length;
  /** @type {{x: number, y: number, isBefore: boolean}[]} */
  const taken = [];
  const labels = places
    .sort((a, b) => a.at.y - b.at.y)
    .map(({ role, at }) => {
      const [side, text] = [
        sideOf(role),
        spoken(role).replace(/^(left|right) /, (word) => `${word[0].toUpperCase()} `),
      ];
      const isBefore = side !== "middle" && at.x < middle;
      // Labels go outward from the body. One that would cover another moves down.
      const near = taken.filter((other) => other.isBefore === isBefore && Math.abs(other.x - at.x) < 4.5 * LINE);
      const y = Math.max(at.y, ...near.map((other) => other.y + LINE));
      taken.push({ x: at.x, y, isBefore });
      const className = [side, isBefore && "before", role === store.role && "pointed"].filter(Boolean).join(" ");
      const label = element("span", { className }, text);
      Object.assign(label.style, { left: `${at.x}px`, top: `${y}px` });
      return label;
    });
  if (labels.length || find("#labels").firstChild) fill(find("#labels"), ...labels);
}
