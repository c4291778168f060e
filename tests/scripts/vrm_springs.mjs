// Reads a job from standard input, and prints the spring bones of three-vrm at rest and while the whole sways, or
// its first clip plays.
import { readFileSync } from "node:fs";
import { VRMNodeConstraintLoaderPlugin, VRMSpringBoneLoaderPlugin } from "@pixiv/three-vrm";
import { AnimationMixer, LoopOnce, Texture, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const job = JSON.parse(readFileSync(0, "utf8"));
const loader = new GLTFLoader()
  .register((parser) => new VRMSpringBoneLoaderPlugin(parser))
  .register((parser) => new VRMNodeConstraintLoaderPlugin(parser))
  .register(() => ({ name: "no_textures", loadTexture: async () => new Texture() }));
console.warn = () => {};
globalThis.ProgressEvent ??= Event; // three.js makes one when it reads embedded data.
const gltf = await loader.parseAsync(new Uint8Array(readFileSync(job.path)).buffer, "");
const manager = gltf.userData.vrmSpringBoneManager;
gltf.scene.rotation.y = job.turn;
gltf.scene.updateMatrixWorld(true);
const mixer = new AnimationMixer(gltf.scene);
if (job.plays) Object.assign(mixer.clipAction(gltf.animations[0]), { loop: LoopOnce, clampWhenFinished: true }).play();
mixer.update(0);
gltf.scene.updateMatrixWorld(true);
manager?.reset();
const watched = (job.watched ?? []).map((name) => gltf.scene.getObjectByName(name));

const joints = [...(manager?.joints ?? [])].filter((joint) => joint.child || job.turn);
// three-vrm measures a bone's length from a matrix that the joint above has just put out of date. This mends that.
for (const joint of job.refreshes ? joints : []) {
  const update = joint.update.bind(joint);
  joint.update = (seconds) => {
    joint.bone.updateWorldMatrix(false, true);
    update(seconds);
  };
}
const [frames, rotations] = [[], []];
for (let frame = -600; frame < job.sway.length; frame++) {
  gltf.scene.position.x = job.sway[Math.max(frame, 0)];
  mixer.update(frame > 0 ? 1 / 60 : 0);
  gltf.scene.updateMatrixWorld(true);
  gltf.userData.vrmNodeConstraintManager?.update();
  manager?.update(1 / 60);
  if (frame >= 0) {
    rotations.push(watched.map((node) => node.quaternion.toArray()));
    frames.push(
      joints.map((joint) =>
        new Vector3().copy(joint.initialLocalChildPosition).transformDirection(joint.bone.matrixWorld).toArray(),
      ),
    );
  }
}
const bones = joints.map((joint) => joint.initialLocalChildPosition.toArray());
console.log(JSON.stringify({ names: joints.map((joint) => joint.bone.userData.name), bones, frames, rotations }));
