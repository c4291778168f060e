// What is drawn over the character: lines, lozenges and capsules, in the colours of `render --debug`.

import * as THREE from "three";
import { selection, store } from "../store.js";
import { readMatrix } from "./figure.js";

export const GUIDES = ["joints", "sockets", "lozenges", "capsules", "limits", "links", "triangles"];

const LINES = { joints: 0xffd21f, limits: 0x2fd672, links: 0xff7a1a, triangles: 0xf04fe0 };
const AXES = [0xff4545, 0x45dd45, 0x5585ff];
const [FREE, STUCK] = [new THREE.Color(0x3f86ff), new THREE.Color(0xff2020)];
const ON_TOP = { transparent: true, depthTest: false, fog: false, toneMapped: false };
const UP = new THREE.Vector3(0, 1, 0);

/** A sphere whose octants are pulled apart to the corners of a box. @param {number[]} size @param {number} radius */
function lozengeGeometry(size, radius) {
  const steps = (/** @type {number} */ quarters) =>
    Array.from({ length: 6 * quarters }, (_, n) => {
      const quarter = Math.floor(n / 6);
      return [quarter + (n % 6) / 5, quarter + 0.5].map((turns) => (turns * Math.PI) / 2);
    });
  const rings = [[0, 0], ...steps(2), [Math.PI, Math.PI]];
  const around = [...steps(4), steps(1)[0]];
  const geometry = new THREE.PlaneGeometry(1, 1, around.length - 1, rings.length - 1);
  const [normal, middle, half] = [new THREE.Vector3(), new THREE.Vector3(), new THREE.Vector3(...size)];
  let index = 0;
  for (const [polar, polarMiddle] of rings) {
    for (const [azimuth, azimuthMiddle] of around) {
      normal.setFromSphericalCoords(1, polar, azimuth);
      middle.setFromSphericalCoords(1.2, polarMiddle, azimuthMiddle).round().multiply(half);
      middle.addScaledVector(normal, radius);
      geometry.attributes.position.setXYZ(index, middle.x, middle.y, middle.z);
      geometry.attributes.normal.setXYZ(index++, normal.x, normal.y, normal.z);
    }
  }
  return geometry;
}

/** @param {THREE.LineSegments | THREE.Points | THREE.Mesh} object @param {Float32Array | undefined} points */
function setPoints(object, points) {
  object.visible = Boolean(points?.length);
  if (!points?.length) return;
  const held = object.geometry.attributes.position;
  if (held?.array.length === points.length) {
    held.array.set(points);
    held.needsUpdate = true;
  } else {
    object.geometry.dispose();
    object.geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.BufferAttribute(points.slice(), 3));
  }
}

export class Guides {
  root = new THREE.Group();
  /** @type {THREE.Mesh<THREE.BufferGeometry, THREE.MeshLambertMaterial>[]} */
  lozenges = [];
  /** @type {THREE.InstancedMesh[]} */
  #capsules = [];
  #built = "";
  #lines = Object.entries(LINES).map(([name, color]) => /** @type {const} */ ([name, this.#addLines(color)]));
  #axes = AXES.map((color) => this.#addLines(color));
  #dots = this.#add(
    new THREE.Points(
      new THREE.BufferGeometry(),
      new THREE.PointsMaterial({ color: LINES.joints, size: 5, sizeAttenuation: false, ...ON_TOP }),
    ),
    4,
  );

  /** The triangles that `check` objects to. They are inside something, so they also show through it, more faintly. */
  #clipped = this.#addRed({ polygonOffset: true, polygonOffsetFactor: -2, polygonOffsetUnits: -2 });
  #clippedBehind = this.#addRed({ ...ON_TOP, opacity: 0.45 });

  /** @param {THREE.MeshBasicMaterialParameters} more */
  #addRed(more) {
    const look = { color: STUCK, side: THREE.DoubleSide, toneMapped: false, ...more };
    return this.#add(new THREE.Mesh(new THREE.BufferGeometry(), new THREE.MeshBasicMaterial(look)), 2);
  }

  /** @template {THREE.Object3D} Kind @param {Kind} object @param {number} renderOrder */
  #add(object, renderOrder) {
    this.root.add(Object.assign(object, { renderOrder, frustumCulled: false }));
    return object;
  }

  /** @param {number} color */
  #addLines(color) {
    return this.#add(
      new THREE.LineSegments(undefined, new THREE.LineBasicMaterial({ color, opacity: 0.85, ...ON_TOP })),
      3,
    );
  }

  /** @param {SceneDescription} description @param {number} size */
  #build({ lozenges, capsules }, size) {
    const wanted = JSON.stringify([lozenges, capsules.length, size]);
    if (wanted === this.#built) return;
    this.#built = wanted;
    for (const old of [...this.lozenges, ...this.#capsules]) old.removeFromParent().geometry.dispose();
    const materials = this.lozenges.map((old) => old.material);
    this.lozenges = lozenges.map((lozenge, index) => {
      const geometry = lozengeGeometry(lozenge.size, Math.max(lozenge.radius, size / 500));
      const mesh = new THREE.Mesh(geometry, materials[index] ?? new THREE.MeshLambertMaterial(ON_TOP));
      return this.#add(Object.assign(mesh, { name: lozenge.name, matrixAutoUpdate: false }), 1);
    });
    const material = this.#capsules[0]?.material ?? new THREE.MeshLambertMaterial({ opacity: 0.8, ...ON_TOP });
    const shapes = [new THREE.CylinderGeometry(1, 1, 1, 10, 1, true), new THREE.SphereGeometry(1, 10, 6)];
    this.#capsules = shapes.map((shape, n) =>
      this.#add(new THREE.InstancedMesh(shape, material, capsules.length << n), 2),
    );
  }

  /** What is selected, and any capsule that is stuck, shows whatever the toggles say. @param {Frame} frame @param {number} size */
  show({ arrays, origin }, size) {
    const { scene } = store.state;
    const selected = selection()?.name;
    this.#build(scene, size);
    this.root.position.fromArray(origin);
    for (const [name, lines] of this.#lines) setPoints(lines, arrays[name]);
    const third = (arrays.sockets?.length ?? 0) / 3;
    for (const [n, lines] of this.#axes.entries())
      setPoints(lines, arrays.sockets?.subarray(n * third, (n + 1) * third));
    const isDotted = store.guides.has("joints") || store.picking?.what === "joint";
    const places = scene.nodes.flatMap((node, n) =>
      node.isJoint && (isDotted || (store.tab === "roles" && !node.isGrid))
        ? [3, 7, 11].map((at) => arrays.nodes[16 * n + at])
        : [],
    );
    setPoints(this.#dots, new Float32Array(places));
    this.lozenges.forEach((mesh, index) => {
      readMatrix(mesh.matrix, arrays.lozenges, index);
      mesh.matrixWorldNeedsUpdate = true;
      mesh.visible = !scene.lozenges[index].isGround && (store.guides.has("lozenges") || mesh.name === selected);
      mesh.material.color.set(mesh.name === selected ? 0xd9ad5b : 0xb4b8c0);
      mesh.material.opacity = mesh.name === selected ? 0.55 : 0.28;
    });
    this.#showCapsules(arrays.capsules, size);
    setPoints(this.#clipped, arrays.clipped);
    setPoints(this.#clippedBehind, arrays.clipped);
  }

  /** @param {Float32Array | undefined} numbers For each: its two ends, and whether it is stuck. A bake has none. @param {number} size */
  #showCapsules(numbers, size) {
    const [tubes, balls] = this.#capsules;
    const [start, end, along, scale] = Array.from({ length: 4 }, () => new THREE.Vector3());
    const [turn, matrix] = [new THREE.Quaternion(), new THREE.Matrix4()];
    let count = 0;
    store.state.scene.capsules.forEach((capsule, index) => {
      if (!numbers) return;
      const isStuck = numbers[7 * index + 6] > 0;
      if (!isStuck && !store.guides.has("capsules")) return;
      const radius = Math.max(capsule.radius, size / 300);
      along.subVectors(end.fromArray(numbers, 7 * index + 3), start.fromArray(numbers, 7 * index));
      scale.set(radius, along.length(), radius);
      turn.setFromUnitVectors(UP, along.normalize());
      tubes.setMatrixAt(count, matrix.compose(along.lerpVectors(start, end, 0.5), turn, scale));
      tubes.setColorAt(count, isStuck ? STUCK : FREE);
      for (const [n, centre] of [start, end].entries()) {
        balls.setMatrixAt(2 * count + n, matrix.compose(centre, turn, scale.setScalar(radius)));
        balls.setColorAt(2 * count + n, isStuck ? STUCK : FREE);
      }
      count++;
    });
    for (const [n, mesh] of this.#capsules.entries()) {
      Object.assign(mesh, { count: count << n, visible: count > 0 });
      mesh.instanceMatrix.needsUpdate = true;
      if (mesh.instanceColor) mesh.instanceColor.needsUpdate = true;
    }
  }
}
