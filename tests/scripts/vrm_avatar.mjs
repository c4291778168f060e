// Reads a job from standard input: VRM files, each with runs of frames to play. Prints what three-vrm makes of them.
import { readFileSync } from "node:fs";
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import { AnimationMixer, LoopOnce, Texture, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const SETTLING = 240;
const TOON = [
  ...["color", "emissive", "shadeColorFactor", "parametricRimColorFactor", "outlineColorFactor", "opacity", "side"],
  ...["shadingShiftFactor", "shadingToonyFactor", "giEqualizationFactor", "rimLightingMixFactor", "transparent"],
  ...["parametricRimFresnelPowerFactor", "parametricRimLiftFactor", "outlineWidthMode", "outlineWidthFactor"],
  ...["outlineLightingMixFactor", "uvAnimationScrollYSpeedFactor", "alphaTest", "depthWrite", "type"],
];

globalThis.ProgressEvent ??= Event; // three.js makes one when it reads embedded data.
let warnings = [];
console.warn = (message) => warnings.push(String(message));

async function load(path) {
  const loader = new GLTFLoader()
    .register((parser) => new VRMLoaderPlugin(parser, { autoUpdateHumanBones: false }))
    .register(() => ({ name: "no_textures", loadTexture: async () => new Texture() }));
  const gltf = await loader.parseAsync(new Uint8Array(readFileSync(path)).buffer, "");
  const nodes = await gltf.parser.getDependencies("node");
  const named = new Map(nodes.map((node, index) => [gltf.parser.json.nodes[index].name, node]));
  return { gltf, vrm: gltf.userData.vrm, named };
}

const plain = (value) => value?.toArray?.() ?? value;

function meshesOf(vrm) {
  const meshes = [];
  vrm.scene.traverse((object) => object.isMesh && meshes.push(object));
  return meshes;
}

/** All that an expression or a gaze can change: morph weights, colours and the placing of textures. */
function face(vrm) {
  vrm.expressionManager?.update();
  return meshesOf(vrm).flatMap((mesh) => {
    const { color, map } = [mesh.material].flat()[0];
    return [mesh.morphTargetInfluences, plain(color), plain(map?.offset), plain(map?.repeat)].flatMap(
      (each) => each ?? [],
    );
  });
}

function describe({ vrm }, facing) {
  const expressions = {};
  for (const { expressionName: name } of vrm.expressionManager?.expressions ?? []) {
    vrm.expressionManager.setValue(name, 1);
    expressions[name] = face(vrm);
    vrm.expressionManager.setValue(name, 0);
  }
  const neutral = face(vrm);
  vrm.scene.rotation.y = facing;
  vrm.scene.updateMatrixWorld(true);
  const bones = Object.entries(vrm.humanoid.humanBones).map(([role, { node }]) => [
    role,
    node.getWorldPosition(new Vector3()).toArray(),
  ]);
  vrm.lookAt?.lookAt(new Vector3(1, 2, 3));
  vrm.lookAt?.update(0);
  const materials = meshesOf(vrm).map((mesh) => {
    const material = [mesh.material].flat()[0];
    return Object.fromEntries(TOON.map((key) => [key, plain(material[key])]));
  });
  const gaze = vrm.lookAt && [vrm.lookAt.yaw, vrm.lookAt.pitch, ...face(vrm)];
  return { meta: vrm.meta, bones: Object.fromEntries(bones), expressions, neutral, gaze, materials };
}

/** For each frame, the world matrices of the watched nodes. `path` has x, y, z and a heading in radians for each. */
function play({ gltf, vrm, named }, { clip, loops, path }, watched, facing) {
  const mixer = new AnimationMixer(vrm.scene);
  if (clip) {
    const action = mixer.clipAction(gltf.animations.find((each) => each.name === clip)).play();
    action.clampWhenFinished = true;
    if (!loops) action.setLoop(LoopOnce);
  }
  const frames = [];
  for (let frame = -SETTLING; frame < path.length / 4; frame++) {
    const [x, y, z, heading] = path.slice(4 * Math.max(frame, 0));
    vrm.scene.position.set(x, y, z);
    vrm.scene.rotation.y = heading + facing;
    mixer.update(frame > 0 ? 1 / 60 : 0);
    vrm.scene.updateMatrixWorld(true);
    if (frame === -SETTLING) vrm.springBoneManager?.reset();
    vrm.update(1 / 60);
    vrm.scene.updateMatrixWorld(true);
    if (frame >= 0) frames.push(watched.map((name) => named.get(name).matrixWorld.toArray()));
  }
  mixer.stopAllAction();
  return frames;
}

const job = JSON.parse(readFileSync(0, "utf8"));
const results = [];
for (const path of job.paths) {
  warnings = [];
  const avatar = await load(path);
  const facing = avatar.vrm.meta.metaVersion === "0" ? Math.PI : 0;
  const described = describe(avatar, facing);
  const springs = [...(avatar.vrm.springBoneManager?.joints ?? [])].map((joint) => joint.bone.userData.name);
  const runs = job.runs.map((run) => play(avatar, run, job.watched, facing));
  results.push({ ...described, springs, runs, warnings });
}
console.log(JSON.stringify(results));
