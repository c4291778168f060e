// The example page: a floor, a camera that follows, and the controls. `runner.js` has what a game would do.
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { RoomEnvironment } from "three/addons/environments/RoomEnvironment.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { Rig } from "./regalia.js";
import { Runner } from "./runner.js";

const SKY = 0xdfe4ec;
const BASISU = "KHR_texture_basisu";
const DASH_SECONDS = 1.5;
/** The keys for each direction on the screen. */
const KEYS = [
  { codes: ["KeyW", "ArrowUp"], across: 0, along: 1 },
  { codes: ["KeyS", "ArrowDown"], across: 0, along: -1 },
  { codes: ["KeyA", "ArrowLeft"], across: -1, along: 0 },
  { codes: ["KeyD", "ArrowRight"], across: 1, along: 0 },
];

const control = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
addEventListener("error", ({ message }) => control("status").replaceChildren(message));

const file = encodeURIComponent(document.body.dataset.character ?? "");
// KTX2 textures need a decoder that this folder lacks, and the loader would refuse the whole file for one of them.
// This draws without them. A game calls `setKTX2Loader` instead.
const loader = new GLTFLoader().register(({ json }) => ({
  name: BASISU,
  loadTexture: (index) =>
    json.textures[index].extensions?.[BASISU] ? Promise.resolve(/** @type {never} */ (null)) : null,
}));
const [gltf, rig] = await Promise.all([loader.loadAsync(`./${file}.glb`), Rig.load(`./${file}.rig`)]);
// The loader does not know this extension, and only hands it on.
gltf.scene.traverse((node) => {
  node.visible = node.userData.gltfExtensions?.KHR_node_visibility?.visible ?? true;
});

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
export const renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
renderer.shadowMap.enabled = true;
const scene = new THREE.Scene();
scene.background = new THREE.Color(SKY);
scene.fog = new THREE.Fog(SKY, 6 * rig.size, 24 * rig.size);
scene.environment = new THREE.PMREMGenerator(renderer).fromScene(new RoomEnvironment(), 0.04, 0.1, 100, {
  size: 64,
}).texture;
scene.environmentIntensity = 0.6;

const sun = new THREE.DirectionalLight(0xffffff, 2);
const reach = 4 * rig.size;
Object.assign(sun.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, near: 0, far: 4 * reach });
sun.shadow.mapSize.setScalar(2048);
sun.castShadow = true;

const tiles = new THREE.DataTexture(
  new Uint8Array([200, 180, 180, 200].flatMap((grey) => [grey, grey, grey, 255])),
  2,
  2,
);
Object.assign(tiles, { wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping, needsUpdate: true });
tiles.colorSpace = THREE.SRGBColorSpace;
tiles.repeat.setScalar(64);
const floor = new THREE.Mesh(
  new THREE.PlaneGeometry(64 * rig.size, 64 * rig.size).rotateX(-Math.PI / 2),
  new THREE.MeshLambertMaterial({ map: tiles }),
);
floor.receiveShadow = true;

export const camera = new THREE.PerspectiveCamera(35, 1, 0.05 * rig.size, 60 * rig.size);
camera.position.set(2.7, 0.9, -1.8).multiplyScalar(rig.size);
const orbit = new OrbitControls(camera, canvas);
orbit.target.set(0, 0.5 * rig.size, 0);
orbit.enablePan = false;

export const hero = new Runner(gltf, rig);
/** @type {Runner[]} */
export const followers = [];
scene.add(sun, sun.target, floor, hero.body);

/** Fill a list with the clips, and choose the first loop that has one of some words. */
function listClips(/** @type {string} */ id, /** @type {RegExp[]} */ patterns) {
  const loops = rig.clips.filter((clip) => clip.loops);
  const fitting = patterns.flatMap((pattern) => loops.filter(({ name }) => pattern.test(name)));
  const chosen = fitting[0] ?? loops[0];
  const options = rig.clips.map((clip) => new Option(clip.name, clip.name, false, clip === chosen));
  control(id).replaceChildren(new Option("(none)", ""), ...options);
}
listClips("idle", [/(^|\|)idle(_?loop|_a)?$/i, /idle/i, /stand/i]);
listClips("run", [/(^|\|)(run|running|jog|jog_fwd)(_?loop|_a)?$/i, /run|jog|sprint/i, /walk/i]);

const held = new Set();
let dashLeft = 0;
addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLElement && event.target.closest("form")) return;
  held.add(event.code);
  if (event.code === "Space") for (const runner of [hero, ...followers]) runner.jump();
});
addEventListener("keyup", (event) => held.delete(event.code));
addEventListener("blur", () => held.clear());
// The keys are for running again once a control has been used with the pointer.
addEventListener("pointerup", ({ target }) => {
  if (target instanceof HTMLElement && target.matches("button, [type=range]")) setTimeout(() => target.blur());
});
addEventListener("change", ({ target }) => target instanceof HTMLSelectElement && target.blur());
addEventListener("submit", (event) => event.preventDefault());

control("dash").onclick = () => {
  dashLeft = DASH_SECONDS;
};
control("teleport").onclick = () => {
  for (const { body, live } of [hero, ...followers]) {
    body.position.z += 2.5 * rig.size;
    body.rotation.y += Math.PI / 2;
    live.teleport();
  }
};
control("reset").onclick = () => {
  for (const { live } of [hero, ...followers]) live.reset();
};
control("followers").oninput = () => {
  const count = THREE.MathUtils.clamp(Math.floor(control("followers").valueAsNumber) || 0, 0, 200);
  for (const { body, live } of followers.splice(count)) {
    body.removeFromParent();
    live.dispose();
  }
  while (followers.length < count) {
    const runner = new Runner(gltf, rig);
    // They stand on the far side, spread as seeds are in a sunflower.
    const [turn, distance] = [((2.4 * followers.length) % Math.PI) - 2.6, rig.size * Math.sqrt(followers.length + 1)];
    runner.body.position.setFromCylindricalCoords(distance, turn, 0).add(hero.body.position);
    runner.body.rotation.copy(hero.body.rotation);
    followers.push(runner);
    scene.add(runner.body);
  }
};

/** The direction that the keys ask for, as the camera sees it; or straight ahead in a dash. */
function wished() {
  if (dashLeft > 0) return hero.body.getWorldDirection(new THREE.Vector3());
  const away = camera.getWorldDirection(new THREE.Vector3()).setY(0).normalize();
  const right = away.clone().cross(camera.up);
  const wish = new THREE.Vector3();
  for (const { codes, across, along } of KEYS) {
    if (codes.some((code) => held.has(code))) wish.addScaledVector(right, across).addScaledVector(away, along);
  }
  return wish.normalize();
}

/** @param {number} seconds */
export function advance(seconds) {
  const wish = wished();
  dashLeft -= seconds;
  for (const runner of [hero, ...followers]) {
    runner.wish.copy(wish);
    runner.live.weight = control("weight").valueAsNumber;
    runner.live.wind.fromArray(rig.wind).z -= control("wind").valueAsNumber;
    runner.update(seconds, control("idle").value, control("run").value);
  }
}

export function draw() {
  const { x, z } = hero.body.position;
  camera.position.x += x - orbit.target.x;
  camera.position.z += z - orbit.target.z;
  orbit.target.set(x, orbit.target.y, z);
  orbit.update();
  sun.target.position.set(x, 0, z);
  sun.position.set(0.6, 1.6, 0.5).multiplyScalar(reach).add(sun.target.position);
  floor.position.set(x - (x % rig.size), rig.ground ?? 0, z - (z % rig.size));
  renderer.render(scene, camera);
}

function fitWindow() {
  renderer.setPixelRatio(devicePixelRatio);
  renderer.setSize(innerWidth, innerHeight, false);
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
}
addEventListener("resize", fitWindow);
fitWindow();

let last = performance.now();
renderer.setAnimationLoop((now) => {
  advance(THREE.MathUtils.clamp((now - last) / 1000, 0, 0.1));
  last = now;
  draw();
});
control("status").replaceChildren("Run with W, A, S and D or the arrows, jump with Space, and drag to look around.");
