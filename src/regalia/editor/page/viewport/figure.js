// The character's meshes. The server says where every node is, and three.js only skins and draws.

import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { request } from "../api.js";

/** The server's matrices go row by row. @param {THREE.Matrix4} target @param {ArrayLike<number>} numbers */
export function readMatrix(target, numbers, index = 0) {
  return target.fromArray(numbers, 16 * index).transpose();
}

/** Free what an object holds on the GPU. @param {THREE.Object3D} root */
export function dispose(root) {
  root.removeFromParent();
  root.traverse((object) => {
    if (object instanceof THREE.SkinnedMesh) object.skeleton.dispose();
    if (!(object instanceof THREE.Mesh)) return;
    object.geometry.dispose();
    for (const part of Object.values(object.material)) if (part instanceof THREE.Texture) part.dispose();
    object.material.dispose();
  });
}

export class Figure {
  /** @param {SceneDescription} description */
  static async load(description) {
    const data = await (await request(`meshes?look=${description.look}`)).arrayBuffer();
    const { scene, parser } = await new GLTFLoader().parseAsync(data, "");
    return new Figure(description.look, scene, (await parser.getDependencies("node")).slice(1));
  }

  /** @param {number} look @param {THREE.Object3D} root @param {THREE.Object3D[]} nodes */
  constructor(look, root, nodes) {
    this.look = look;
    this.root = root;
    this.nodes = nodes;
    /** For each node, a mesh for each of its primitives. */
    this.meshes = nodes.map((node) => /** @type {THREE.Mesh[]} */ (node.getObjectsByProperty("isMesh", true)));
    for (const node of nodes) node.matrixAutoUpdate = false;
    root.traverse((part) => Object.assign(part, { castShadow: true, receiveShadow: true, frustumCulled: false }));
  }

  /** @param {Frame} frame @param {SceneDescription} description */
  pose({ arrays, origin }, description) {
    this.root.position.fromArray(origin);
    let first = 0;
    this.nodes.forEach((node, index) => {
      readMatrix(node.matrix, arrays.nodes, index);
      node.matrixWorldNeedsUpdate = true;
      const end = first + description.nodes[index].morphs;
      for (const mesh of end > first ? this.meshes[index] : []) {
        mesh.morphTargetInfluences = [...arrays.morphs.subarray(first, end)];
      }
      first = end;
    });
  }

  /** The nearest point of the posed skin that a ray meets, as the server counts triangles. @param {THREE.Raycaster} ray */
  hit(ray) {
    this.root.updateMatrixWorld(true);
    const all = this.meshes.flat();
    for (const mesh of all) {
      // The bounds of a skin are those of one pose, and finding them costs as much as the test that they save.
      if (mesh instanceof THREE.SkinnedMesh) mesh.boundingSphere = new THREE.Sphere(new THREE.Vector3(), 1e9);
    }
    const [found] = ray.intersectObjects(all, false);
    if (!found?.barycoord) return null;
    const mesh = this.meshes.findIndex((own) => own.some((each) => each === found.object));
    let triangle = found.faceIndex ?? 0;
    for (const earlier of this.meshes[mesh]) {
      if (earlier === found.object) break;
      triangle += (earlier.geometry.index?.count ?? 0) / 3;
    }
    return { mesh, triangle, shares: found.barycoord.toArray() };
  }
}
