// The renderer, the camera, the lights and the ground.

import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { RoomEnvironment } from "three/addons/environments/RoomEnvironment.js";

const BACKDROP = 0x1b1d22;
/** The ground's width, as a multiple of the character's size. */
const GROUND = 60;

function gridTexture() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 256, height: 256 });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "#42464f";
  pen.fillRect(0, 0, 256, 256);
  pen.fillStyle = "#30333a";
  pen.fillRect(1, 1, 254, 254);
  const wrapping = { wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping };
  return Object.assign(new THREE.CanvasTexture(canvas), wrapping, { colorSpace: THREE.SRGBColorSpace, anisotropy: 8 });
}

export class Studio {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(32);
  /** The character's size in metres. */
  size = 1;
  #sun = new THREE.DirectionalLight(0xfff4e6, 2.2);
  #grid = gridTexture();
  #ground = new THREE.Mesh(
    new THREE.PlaneGeometry(1, 1, 8, 8),
    new THREE.MeshLambertMaterial({ map: this.#grid, toneMapped: false }),
  );
  #cell = 1;
  #isDue = false;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    this.renderer.shadowMap.enabled = true;
    this.renderer.toneMapping = THREE.NeutralToneMapping;
    this.scene.background = new THREE.Color(BACKDROP);
    const room = new THREE.PMREMGenerator(this.renderer).fromScene(new RoomEnvironment(), 0.04, 0.1, 100, { size: 64 });
    Object.assign(this.scene, { environment: room.texture, environmentIntensity: 0.55 });
    this.#sun.castShadow = this.#ground.receiveShadow = true;
    this.#sun.shadow.mapSize.set(2048, 2048);
    this.#sun.shadow.radius = 3;
    this.#ground.rotation.x = -Math.PI / 2;
    this.scene.add(this.#sun, this.#sun.target, this.#ground);
    this.orbit = new OrbitControls(this.camera, canvas);
    this.orbit.addEventListener("change", () => this.redraw());
    new ResizeObserver(() => {
      this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
      this.renderer.setSize(canvas.clientWidth, canvas.clientHeight, false);
      this.camera.aspect = canvas.clientWidth / Math.max(canvas.clientHeight, 1);
      this.camera.updateProjectionMatrix();
      this.redraw();
    }).observe(canvas);
  }

  /** Fit the camera, the shadow and the ground to a box. @param {number[][]} bounds */
  frame([low, high]) {
    const box = new THREE.Box3(new THREE.Vector3(...low), new THREE.Vector3(...high));
    const centre = box.getCenter(new THREE.Vector3());
    const size = Math.max(...box.getSize(new THREE.Vector3()).toArray()) || 1;
    this.size = size;
    this.orbit.target.copy(centre);
    this.camera.position
      .set(0.8, 0.22, 0.56)
      .multiplyScalar(2.7 * size)
      .add(centre);
    Object.assign(this.camera, { near: size / 50, far: size * 200 }).updateProjectionMatrix();
    this.orbit.update();
    this.#sun.position.set(0.9, 2, 1.3).multiplyScalar(size).add(centre);
    this.#sun.target.position.copy(centre);
    const reach = 1.5 * size;
    const view = { left: -reach, right: reach, top: reach, bottom: -reach, near: size / 10, far: size * 8 };
    Object.assign(this.#sun.shadow.camera, view).updateProjectionMatrix();
    this.#sun.shadow.normalBias = size / 200;
    this.#cell = 10 ** Math.round(Math.log10(size / 2)) / 2;
    this.#ground.scale.setScalar(GROUND * size);
    this.#ground.position.set(centre.x, low[1] < -0.2 * size ? low[1] : 0, centre.z);
    this.#grid.repeat.setScalar((GROUND * size) / this.#cell);
    this.scene.fog = new THREE.Fog(BACKDROP, 4 * size, 14 * size);
  }

  /** Slide the ground back by as far as the character has travelled. @param {number[]} travelled */
  tread([x, , z]) {
    this.#grid.offset.set(x / this.#cell, -z / this.#cell);
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.renderer.render(this.scene, this.camera);
    });
  }
}
