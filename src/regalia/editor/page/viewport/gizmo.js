// Moving, turning and sizing the selected socket or lozenge.

import * as THREE from "three";
import { TransformControls } from "three/addons/controls/TransformControls.js";
import { newGesture, send } from "../api.js";
import { selectedId, selection, store } from "../store.js";
import { readMatrix } from "./figure.js";

/** A drag from the centre doubles a size over this angle of view, in radians. */
const DOUBLING = 0.08;

/** The gizmo rides on its joint, but holds still while it is dragged, so the clip can go on playing. */
export class Gizmo {
  #grip = new THREE.Object3D();
  #carrier = new THREE.Matrix4();
  #node = 0;
  #gesture = "";
  /** The attachment that it is on. A drag stays with that, whatever is selected meanwhile. */
  #id = 0;
  /** For a face socket, which goes by the skin under it: every node's matrix. @type {Float32Array | null} */
  #pose = null;

  /** @param {import("./studio.js").Studio} studio */
  constructor(studio) {
    this.controls = new TransformControls(studio.camera, studio.renderer.domElement);
    Object.assign(this.controls, { space: "local", size: 0.8 });
    studio.scene.add(this.#grip, this.controls.getHelper());
    this.controls.addEventListener("change", () => studio.redraw());
    this.controls.addEventListener("objectChange", () => this.#send());
    this.controls.addEventListener("dragging-changed", ({ value }) => {
      studio.orbit.enabled = !value;
      this.#gesture = newGesture();
      this.#grip.scale.setScalar(1);
    });
  }

  /** @param {Frame} frame */
  follow({ arrays, origin }) {
    if (this.controls.dragging) return;
    const { handles, nodes } = store.state.scene;
    const name = selection()?.name;
    if (!Object.hasOwn(handles, name) || store.tool === "drag" || store.picking || store.tab !== "values") {
      this.controls.detach();
      return;
    }
    this.#id = selectedId();
    this.#node = handles[name].node;
    const socket = selection()?.type === "face" ? nodes.findIndex((node) => node.socket === name) : -1;
    this.#pose = socket < 0 ? null : arrays.nodes;
    this.#carrier.makeTranslation(new THREE.Vector3(...origin));
    if (!this.#pose) this.#carrier.multiply(readMatrix(new THREE.Matrix4(), arrays.nodes, this.#node));
    const frame = this.#pose
      ? readMatrix(new THREE.Matrix4(), arrays.nodes, socket)
      : readMatrix(new THREE.Matrix4(), handles[name].local);
    frame.premultiply(this.#carrier);
    frame.decompose(this.#grip.position, this.#grip.quaternion, new THREE.Vector3());
    this.#grip.quaternion.normalize();
    this.controls.attach(this.#grip).setMode(store.tool);
  }

  /** three.js divides by the distance from the centre at which a drag began, which for the centre is nothing. */
  #factors() {
    const { axis, camera, pointStart, pointEnd } = /** @type {any} */ (this.controls);
    if (axis !== "XYZ") return this.#grip.scale.toArray();
    const outward = new THREE.Vector3(1, 1, 0).normalize().applyQuaternion(camera.quaternion);
    const dragged = pointEnd.clone().sub(pointStart).dot(outward) / camera.position.distanceTo(this.#grip.position);
    return Array(3).fill(2 ** (dragged / DOUBLING));
  }

  #send() {
    const command = { id: this.#id, gesture: this.#gesture };
    const { mode } = this.controls;
    if (mode === "scale") {
      send({ do: "resize", factors: this.#factors(), ...command });
      return;
    }
    this.#grip.updateMatrix();
    const local = this.#carrier.clone().invert().multiply(this.#grip.matrix).transpose().toArray();
    const key = mode === "rotate" ? "rotation" : "position";
    if (this.#pose) send({ do: "drop", key, pose: [...this.#pose], at: local, ...command });
    else send({ do: "place", key, node: this.#node, local, ...command });
  }
}
