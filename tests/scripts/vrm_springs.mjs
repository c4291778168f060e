// Reads a job from standard input, and prints the spring bones of three-vrm at rest and while the hips sway.
import { readFileSync } from "node:fs";
import { VRMSpringBoneLoaderPlugin } from "@pixiv/three-vrm";
import { Texture, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const job = JSON.parse(readFileSync(0, "utf8"));
const loader = new GLTFLoader()
  .register((parser) => new VRMSpringBoneLoaderPlugin(parser))
  .register(() => ({ name: "no_textures", loadTexture: async () => new Texture() }));
console.warn = () => {};
const gltf = await loader.parseAsync(new Uint8Array(readFileSync(job.path)).buffer, "");
const manager = gltf.userData.vrmSpringBoneManager;
gltf.scene.rotation.y = job.turn;
gltf.scene.updateMatrixWorld(true);
manager.reset();

const joints = [...manager.joints].filter((joint) => joint.child || job.turn);
const frames = [];
for (let frame = -600; frame < job.sway.length; frame++) {
  gltf.scene.position.x = job.sway[Math.max(frame, 0)];
  gltf.scene.updateMatrixWorld(true);
  manager.update(1 / 60);
  if (frame >= 0) {
    frames.push(
      joints.map((joint) =>
        new Vector3().copy(joint.initialLocalChildPosition).transformDirection(joint.bone.matrixWorld).toArray(),
      ),
    );
  }
}
const bones = joints.map((joint) => joint.initialLocalChildPosition.toArray());
console.log(JSON.stringify({ names: joints.map((joint) => joint.bone.userData.name), bones, frames }));
