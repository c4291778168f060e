// Clicks and drags in the viewport: picking, selecting, and dragging the character about.

import * as THREE from "three";
import { chooseRole } from "../panel/roles.js";
import { attachments, selectNamed, store, update } from "../store.js";

/** A press that moves further than this many pixels is a drag; a joint is picked from within the second. */
const [SLOP, REACH] = [4, 30];
/** How quickly the character goes home after a drag, in 1/s. */
const HOMING = 3;

/** @typedef {import("./viewport.js").View} View */

/** @param {Pick<View, "studio">} view @param {PointerEvent} event */
export function rayAt({ studio }, { offsetX, offsetY }) {
  const { clientWidth, clientHeight } = studio.renderer.domElement;
  const ray = new THREE.Raycaster();
  ray.setFromCamera(
    new THREE.Vector2((2 * offsetX) / clientWidth - 1, 1 - (2 * offsetY) / clientHeight),
    studio.camera,
  );
  return ray;
}

/** Where a point of the world is on the canvas, in pixels. @param {View} view @param {THREE.Vector3} point */
export function onCanvas({ studio }, point) {
  const { clientWidth, clientHeight } = studio.renderer.domElement;
  const { x, y } = point.clone().project(studio.camera);
  return new THREE.Vector2(((1 + x) * clientWidth) / 2, ((1 - y) * clientHeight) / 2);
}

/** @param {View} view @param {PointerEvent} event */
function jointAt(view, event) {
  const pointer = new THREE.Vector2(event.offsetX, event.offsetY);
  let [best, nearest] = [/** @type {string | null} */ (null), REACH];
  view.figure?.nodes.forEach((object, index) => {
    const node = store.state.scene.nodes[index];
    const distance = onCanvas(view, object.getWorldPosition(new THREE.Vector3())).distanceTo(pointer);
    if (node?.isJoint && distance <= nearest) [best, nearest] = [node.name, distance];
  });
  return best;
}

/** @param {View} view @param {PointerEvent} event */
function click(view, event) {
  const ray = rayAt(view, event);
  if (store.picking) {
    const picked = store.picking.what === "joint" ? jointAt(view, event) : view.figure?.hit(ray);
    if (picked) store.picking.done(picked);
    return;
  }
  if (store.tab === "paint") return;
  if (store.tab === "roles") {
    const joint = jointAt(view, event);
    if (joint) chooseRole(joint);
    return;
  }
  const [lozenge] = ray.intersectObjects(view.guides.lozenges.filter((mesh) => mesh.visible));
  const mesh = lozenge ? -1 : (view.figure?.hit(ray)?.mesh ?? -1);
  const { parts, nodes } = store.state.scene;
  const cloth = attachments().find((each) => each.type === "cloth" && [each.mesh].flat().includes(nodes[mesh]?.mesh));
  selectNamed(
    lozenge?.object.name ?? cloth?.name ?? Object.keys(parts).find((name) => parts[name].includes(mesh)) ?? "",
  );
}

/** @param {View} view */
export function listenToPointer(view) {
  const { studio, gizmo } = view;
  const canvas = studio.renderer.domElement;
  /** @type {PointerEvent | null} */
  let press = null;
  /** @type {{plane: THREE.Plane, grabbed: THREE.Vector3} | null} */
  let drag = null;

  /** @param {number} before */
  function goHome(before) {
    requestAnimationFrame((now) => {
      if (drag) return;
      const position = store.position.map((metres) => metres * Math.exp((-HOMING * Math.max(now - before, 0)) / 1000));
      const isHome = Math.hypot(...position) < studio.size / 1000;
      update({ position: isHome ? [0, 0, 0] : position });
      if (!isHome) goHome(now);
    });
  }

  // In the capturing phase, so that the orbit is switched off before it sees the press.
  const pressed = (/** @type {PointerEvent} */ event) => {
    press = event.button === 0 && !gizmo.controls.axis ? event : null;
    if (!press || store.picking || store.tab === "paint" || !(event.shiftKey || store.tool === "drag")) return;
    const facing = studio.camera.getWorldDirection(new THREE.Vector3());
    const plane = new THREE.Plane().setFromNormalAndCoplanarPoint(facing, studio.orbit.target);
    const point = rayAt(view, event).ray.intersectPlane(plane, new THREE.Vector3());
    drag = point && { plane, grabbed: point.sub(new THREE.Vector3(...store.position)) };
    studio.orbit.enabled = false;
    canvas.setPointerCapture(event.pointerId);
    update({ playing: true });
  };
  canvas.addEventListener("pointerdown", pressed, { capture: true });
  canvas.addEventListener("pointermove", (event) => {
    const point = drag && rayAt(view, event).ray.intersectPlane(drag.plane, new THREE.Vector3());
    if (drag && point) update({ position: point.sub(drag.grabbed).toArray() });
    canvas.title = store.picking?.what === "joint" || store.tab === "roles" ? (jointAt(view, event) ?? "") : "";
  });
  const released = (/** @type {PointerEvent} */ event) => {
    if (drag) {
      [drag, studio.orbit.enabled] = [null, true];
      goHome(performance.now());
    } else if (press && Math.hypot(event.offsetX - press.offsetX, event.offsetY - press.offsetY) < SLOP) {
      click(view, event);
    }
    press = null;
  };
  canvas.addEventListener("pointerup", released);
  canvas.addEventListener("pointercancel", released);
}
