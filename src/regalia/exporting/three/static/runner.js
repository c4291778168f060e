// A character as a game would drive it: a mixer, a place in the world, and one call that moves its loose parts.
import { AnimationMixer, Group, LoopOnce, MathUtils, Vector3 } from "three";
import { clone } from "three/addons/utils/SkeletonUtils.js";

/** @import { GLTF } from "three/addons/loaders/GLTFLoader.js" */
/** @import { Rig } from "./regalia.js" */

const FADE = 0.15;
/** How quickly it reaches its speed and its heading, each second. */
const AGILITY = 14;
const GRAVITY = 9.81;

export class Runner {
  /** Its place in the world. It faces +Z. */
  body = new Group();
  /** The direction in which it is to run, or zero. */
  wish = new Vector3();
  velocity = new Vector3();
  /** @type {import("three").AnimationAction | undefined} */
  #action;

  /** @param {GLTF} gltf @param {Rig} rig */
  constructor(gltf, rig) {
    this.rig = rig;
    this.clips = gltf.animations;
    this.model = clone(gltf.scene);
    this.model.rotation.y = -Math.atan2(rig.forward[0], rig.forward[2]);
    this.model.traverse((object) => {
      object.castShadow = true;
      object.frustumCulled = false;
    });
    this.body.add(this.model);
    this.mixer = new AnimationMixer(this.model);
    this.live = rig.attach(this.model, { mixer: this.mixer, clips: this.clips });
    if (rig.ground !== null) this.live.floor = rig.ground;
  }

  jump() {
    if (this.body.position.y === 0) this.velocity.y = Math.sqrt(GRAVITY * this.rig.size);
  }

  /** @param {number} seconds @param {string} idle @param {string} run The names of two clips. */
  update(seconds, idle, run) {
    const isRunning = this.wish.lengthSq() > 0;
    this.#play(isRunning ? run : idle);
    this.#move(seconds, isRunning ? this.#speedOf(run) : 0);
    this.mixer.update(seconds);
    this.#cancelRootMotion();
    this.live.update(seconds);
  }

  /** @param {string} name */
  #find(name) {
    return {
      clip: this.clips.find((each) => each.name === name),
      info: this.rig.clips.find((each) => each.name === name),
    };
  }

  /** @param {string} name */
  #play(name) {
    const { clip, info } = this.#find(name);
    const action = clip && this.mixer.clipAction(clip);
    if (action === this.#action) return;
    action?.reset().play();
    if (action && !info?.loops) action.setLoop(LoopOnce, 1).clampWhenFinished = true;
    if (this.#action) action?.fadeIn(FADE);
    this.#action?.fadeOut(FADE);
    this.#action = action;
  }

  /** That which a clip has or stands for, or else a guess. @param {string} name */
  #speedOf(name) {
    const { clip, info } = this.#find(name);
    const own = clip && info ? Math.hypot(...info.travel) + Math.hypot(...info.rootMotion) / clip.duration : 0;
    return own > 0.1 * this.rig.size ? own : 2 * this.rig.size;
  }

  /** @param {number} seconds @param {number} speed */
  #move(seconds, speed) {
    const { body, velocity } = this;
    if (speed > 0) {
      const turn = MathUtils.euclideanModulo(
        Math.atan2(this.wish.x, this.wish.z) - body.rotation.y + Math.PI,
        2 * Math.PI,
      );
      body.rotation.y += MathUtils.damp(0, turn - Math.PI, AGILITY, seconds);
    }
    velocity.x = MathUtils.damp(velocity.x, this.wish.x * speed, AGILITY, seconds);
    velocity.z = MathUtils.damp(velocity.z, this.wish.z * speed, AGILITY, seconds);
    velocity.y -= GRAVITY * seconds;
    body.position.addScaledVector(velocity, seconds);
    if (body.position.y <= 0) body.position.y = velocity.y = 0;
  }

  /** A loop that travels is held on the spot, since `#move` does the travelling. */
  #cancelRootMotion() {
    const shift = this.model.position.set(0, 0, 0);
    for (const clip of this.clips) {
      const action = this.mixer.existingAction(clip);
      const info = action?.isScheduled() ? this.#find(clip.name).info : undefined;
      if (action && info?.loops) {
        const share = (action.getEffectiveWeight() * action.time) / clip.duration;
        shift.x -= info.rootMotion[0] * share;
        shift.z -= info.rootMotion[2] * share;
      }
    }
    shift.applyQuaternion(this.model.quaternion);
  }
}
