// Plays an export for three.js as a game would. The job has its `folder`, its `name`, and the `body` of a
// function that gets the helpers below. What that returns is printed as JSON.
import { readFileSync } from "node:fs";
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";

const job = JSON.parse(readFileSync(0, "utf8"));
const read = (name) => new Uint8Array(readFileSync(`${job.folder}/${name}`));
const regalia = await import(`data:text/javascript;base64,${readFileSync(`${job.folder}/regalia.js`, "base64")}`);
const solver = await regalia.Solver.load(read("regalia.wasm"));

async function load(name) {
  const loader = new GLTFLoader();
  loader.register(() => ({ name: "no images", loadTexture: () => Promise.resolve(null) })); // Node decodes none.
  const gltf = await loader.parseAsync(read(`${name}.glb`).buffer, "");
  for (const [object, { nodes }] of gltf.parser.associations) if (nodes !== undefined) object.userData.node = nodes;
  return { gltf, rig: new regalia.Rig(read(`${name}.rig`), solver) };
}
const first = await load(job.name);

/** A copy of a character, with a clip playing once if one is named. */
function spawn(clip, { gltf, rig } = first, { tellsOfMixer = true } = {}) {
  const root = clone(gltf.scene);
  const mixer = new THREE.AnimationMixer(root);
  const live = rig.attach(root, tellsOfMixer ? { mixer, clips: gltf.animations } : {});
  const action = (name) => mixer.clipAction(gltf.animations.find((each) => each.name === name));
  if (clip) action(clip).setLoop(THREE.LoopOnce).play().clampWhenFinished = true;
  const nodes = [];
  root.traverse((object) => {
    if (object.userData.node !== undefined) nodes[object.userData.node] = object;
  });
  /** Returns each node's matrix in the world, row by row. */
  const step = (seconds) => {
    mixer.update(seconds);
    live.update(seconds);
    root.updateMatrixWorld(true);
    return nodes.map((node) => node.matrixWorld.clone().transpose().toArray());
  };
  return { root, mixer, live, action, nodes, step };
}

/** The message of the error that a call throws. */
async function refusal(call) {
  try {
    await call();
  } catch (error) {
    return error.message;
  }
}

const helpers = { THREE, regalia, solver, job, read, load, spawn, refusal, ...first };
const run = new (async () => {}).constructor(...Object.keys(helpers), job.body);
console.log(JSON.stringify(await run(...Object.values(helpers))));
