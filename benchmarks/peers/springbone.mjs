// The `dynamics` workload on three-vrm's spring bones, and on an export of Regalia's if one is given.
// Prints one line of JSON.
import { readFileSync } from "node:fs";
import * as vrm from "@pixiv/three-vrm-springbone";
import { Object3D, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const job = JSON.parse(readFileSync(process.argv[2], "utf8"));
const step = 1 / job.rate;
const body = new Object3D();
const colliders = job.capsules.map(([centre, size, radius]) => {
  const [offset, tail] = [-1, 1].map((side) => new Vector3(...centre).addScaledVector(new Vector3(...size), side));
  return new vrm.VRMSpringBoneCollider(new vrm.VRMSpringBoneColliderShapeCapsule({ offset, tail, radius }));
});
body.add(...colliders);

const manager = new vrm.VRMSpringBoneManager();
const tips = [];
for (const [start, bone, count] of job.chains) {
  // A chain's default pendulum, in VRM's terms: stiffness 10, damping 4 and a rod of 0.5 m.
  const scale = (step * Math.hypot(...bone)) / 0.5;
  const settings = {
    hitRadius: job.radius,
    stiffness: 10 * scale,
    gravityPower: 9.81 * scale,
    dragForce: 1 - Math.exp(-4 * step),
  };
  let joint = new Object3D();
  body.add(joint);
  joint.position.set(...start);
  for (let link = 0; link < count; link++) {
    const tip = new Object3D();
    joint.add(tip);
    tip.position.set(...bone);
    manager.addJoint(new vrm.VRMSpringBoneJoint(joint, tip, settings, [{ colliders }]));
    tips.push(tip);
    joint = tip;
  }
}
body.updateMatrixWorld(true);
manager.setInitState();

/** Times a solver that moves some tips on a body. `update` takes a step. */
function measured(body, tips, update) {
  function advance([, x, y, z, degrees]) {
    body.position.set(x, y, z);
    body.rotation.y = (degrees * Math.PI) / 180;
    update();
  }
  const tipPlaces = () => tips.map((tip) => body.worldToLocal(tip.getWorldPosition(new Vector3())).toArray());

  for (let frame = 0; frame < 10 * job.rate; frame++) advance([0, 0, 0, 0, 0]);
  const rest = tipPlaces();
  let seconds = Infinity;
  for (let run = 0; run <= job.runs; run++) {
    const start = performance.now();
    job.keys.forEach(advance);
    seconds = Math.min(seconds, (performance.now() - start) / 1000 / job.keys.length);
  }
  const moving = job.keys.map((key) => {
    advance(key);
    return tipPlaces();
  });
  return { seconds, rest, moving };
}

/** The same for Regalia's export of the rig. */
async function ofRegalia(folder) {
  const read = (name) => new Uint8Array(readFileSync(`${folder}/${name}`));
  const { Rig, Solver } = await import(`data:text/javascript;base64,${readFileSync(`${folder}/regalia.js`, "base64")}`);
  const { scene } = await new GLTFLoader().parseAsync(read("rig.glb").buffer, "");
  const live = new Rig(read("rig.rig"), await Solver.load(read("regalia.wasm"))).attach(scene);
  const ends = job.chains.flatMap(([, bone, count], chain) =>
    Array.from({ length: count }, (_, link) => {
      const tip = new Object3D();
      tip.position.set(...bone);
      scene.getObjectByName(`chain${chain}_${link}`).add(tip);
      return tip;
    }),
  );
  return measured(scene.getObjectByName("body"), ends, () => live.update(step));
}

const result = measured(body, tips, () => manager.update(step));
if (job.exported) result.regalia = await ofRegalia(job.exported);
console.log(JSON.stringify(result));
