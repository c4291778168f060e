// The skeleton of roles, drawn over the character, with a label for each joint in a column on either side.

import * as THREE from "three";
import { drawn, fill, find } from "../dom.js";
import { isMinor, sideOf, spoken } from "../panel/roles.js";
import { store } from "../store.js";
import { onCanvas } from "./pointer.js";

/** In pixels: the height of a label, the width that it may need, and how far it stands from the character. */
const [LINE, WIDTH, GAP] = [15, 80, 16];

/** @typedef {{role: string, node: number, at: THREE.Vector2}} Place */

/** Heights near to some that rise, which are a line apart. @param {number[]} heights */
function spread(heights) {
  const [down, up] = [[...heights], [...heights]];
  for (let n = 1, m = heights.length - 2; n < heights.length; n++, m--) {
    down[n] = Math.max(down[n], down[n - 1] + LINE);
    up[m] = Math.min(up[m], up[m + 1] - LINE);
  }
  return heights.map((_, n) => (down[n] + up[n]) / 2);
}

/** @param {Place} place */
function classOf({ role }) {
  return `${sideOf(role)} ${role === store.role ? "pointed" : ""}`;
}

/** From each joint to the nearest above it that has a role. @param {Place[]} places */
function bones(places) {
  const [{ nodes }, byNode] = [store.state.scene, new Map(places.map((place) => [place.node, place.at]))];
  return places.map((place) => {
    let above = nodes[place.node].parent;
    while (above >= 0 && !byNode.has(above)) above = nodes[above].parent;
    const [{ x, y }, end] = [place.at, byNode.get(above) ?? place.at];
    const dot = drawn("circle", { cx: x, cy: y, r: isMinor(place.role) ? 2 : 3.5 });
    return drawn("g", { class: classOf(place) }, drawn("path", { d: `M${x} ${y}L${end.x} ${end.y}` }), dot);
  });
}

/** @param {Place[]} places @param {number} x @param {"start" | "end"} anchor */
function column(places, x, anchor) {
  const heights = spread(places.sort((a, b) => a.at.y - b.at.y).map(({ at }) => at.y));
  return places.map((place, n) => {
    const words = spoken(place.role).replace(/^(left|right) /, (side) => `${side[0].toUpperCase()} `);
    const leader = drawn("path", { class: "leader", d: `M${place.at.x} ${place.at.y}L${x} ${heights[n]}` });
    const label = drawn(
      "text",
      { x: x + (anchor === "end" ? -3 : 3), y: heights[n] + 4, "text-anchor": anchor },
      words,
    );
    return drawn("g", { class: classOf(place) }, leader, label);
  });
}

/** @param {import("./viewport.js").View} view */
export function showLabels(view) {
  const sheet = find("#labels");
  const nodes = store.tab === "roles" && view.figure?.look === store.state.scene.look ? view.figure.nodes : [];
  const places = store.state.scene.roles.flatMap(({ role, node }) =>
    node !== null && nodes[node]
      ? [{ role, node, at: onCanvas(view, nodes[node].getWorldPosition(new THREE.Vector3())) }]
      : [],
  );
  if (!places.length) return sheet.firstChild && fill(sheet);
  const named = places.filter(({ role }) => !isMinor(role) || role === store.role);
  const sum = (/** @type {string} */ side) =>
    named.reduce((x, { role, at }) => x + (sideOf(role) === side ? at.x : 0), 0);
  const [first, across] = [sum("left") < sum("right") ? "left" : "right", places.map(({ at }) => at.x)];
  const before = named.filter(({ role }) => sideOf(role) === first);
  fill(
    sheet,
    ...bones(places),
    ...column(before, Math.max(Math.min(...across) - GAP, WIDTH), "end"),
    ...column(
      named.filter((place) => !before.includes(place)),
      Math.min(Math.max(...across) + GAP, sheet.clientWidth - WIDTH),
      "start",
    ),
  );
}
