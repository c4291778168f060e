// The viewport: keeps the meshes, the guides and the gizmo in step with the latest frame.

import { complain, Refusal } from "../api.js";
import { find } from "../dom.js";
import { store, watch } from "../store.js";
import { dispose, Figure } from "./figure.js";
import { Gizmo } from "./gizmo.js";
import { Guides } from "./guides.js";
import { showLabels } from "./labels.js";
import { Painter } from "./painter.js";
import { listenToPointer } from "./pointer.js";
import { Studio } from "./studio.js";

/** @typedef {{studio: Studio, guides: Guides, gizmo: Gizmo, painter: Painter, figure: Figure | null}} View */

/** @type {View} */
export let view;

function show() {
  const { frame, state } = store;
  const { studio, guides, gizmo, figure } = view;
  if (frame?.scene !== state.scene.number) return;
  if (figure?.look === state.scene.look) {
    figure.pose(frame, state.scene);
    studio.scene.add(figure.root);
  }
  guides.show(frame, studio.size);
  gizmo.follow(frame);
  showLabels(view);
  studio.tread(frame.travelled);
  studio.redraw();
}

/** The old meshes stay until the new ones have come. */
async function loadMeshes() {
  try {
    const figure = await Figure.load(store.state.scene);
    if (figure.look !== store.state.scene.look) return;
    if (view.figure) dispose(view.figure.root);
    view.figure = figure;
    show();
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409)) complain(error);
  }
}

export function showViewport() {
  const canvas = /** @type {HTMLCanvasElement} */ (find("canvas"));
  const studio = new Studio(canvas);
  view = { studio, guides: new Guides(), gizmo: new Gizmo(studio), painter: new Painter(studio), figure: null };
  studio.scene.add(view.guides.root);
  listenToPointer(view);
  const frameAll = () => studio.frame(store.state.scene.bounds);
  find("#view").addEventListener("frame", frameAll);
  frameAll();
  let look = 0;
  watch(["state"], () => {
    if (look !== store.state.scene.look) loadMeshes();
    look = store.state.scene.look;
  });
  watch(["state", "frame", "tool", "picking", "tab", "role"], show);
  studio.orbit.addEventListener("change", () => showLabels(view));
  watch(["tool", "picking", "tab"], () => {
    canvas.style.cursor = store.picking || store.tab === "paint" ? "crosshair" : store.tool === "drag" ? "grab" : "";
  });
}
