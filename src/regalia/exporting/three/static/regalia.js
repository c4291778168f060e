// Live hair, straps and capes for three.js. `regalia.wasm`, beside this file, is the solver.
//
//   const rig = await Rig.load("knight.rig");
//   const live = rig.attach(gltf.scene, { mixer, clips: gltf.animations });
//   mixer.update(seconds);
//   live.update(seconds);

/** @import { AnimationClip, AnimationMixer, Object3D, Quaternion, Vector3 } from "three" */

/**
 * @typedef {object} ClipInfo
 * @property {string} name
 * @property {boolean} loops Whether it is meant to be played as a loop.
 * @property {boolean} isSeamless Whether its end leads into its start.
 * @property {number[]} rootMotion How far the hips move from its start to its end, in metres.
 * @property {number[]} travel The velocity that it stands for, if it runs on the spot.
 */

/**
 * @typedef {object} Description What a rig's file says. Nodes go by their numbers, and places in memory in bytes.
 * @property {number} layout
 * @property {string} release
 * @property {string} id
 * @property {string} name
 * @property {ClipInfo[]} clips
 * @property {number[]} wind
 * @property {number | null} ground
 * @property {number} size
 * @property {number[]} forward
 * @property {number} settle
 * @property {boolean} hasWeights
 * @property {[string, number][]} sockets
 * @property {[number, number][]} reads A node of the solver, and the node that has its animated transform.
 * @property {[number, boolean][]} writes A node that the solver moves, and whether that is by its position too.
 * @property {[number, number, number][]} morphs A mesh, one of its targets, and that weight's entry in a pose.
 * @property {number} rowSize The entries of a pose for each node: its position, quaternion and scale come first.
 * @property {Record<string, number>} shared
 * @property {Record<string, number>} own
 * @property {Record<string, number>} controls
 * @property {[number, number]} sizes
 */

/** The layout of the rigs and the module that this file was written for. */
const LAYOUT = 6;
const PAGE = 65536;
/** The module's constants lie in the first page of its memory, and its stack grows down to them from here. */
const STACK_TOP = 5 * PAGE;
/** Of a longer step, as after a hidden tab, only this many seconds are simulated. */
const LONGEST_STEP = 0.25;
/** A character whose weight rises from 0 has this many seconds to come to rest. */
const WAKING = 1;
/** A clip whose weight changes by more than this in one step was started or stopped with no fade. */
const SUDDEN = 0.6;
/** With no floor, the ground is put this many metres down. A floor that moves by `JUMP` at once is another floor. */
const NO_FLOOR = 1000;
const JUMP = 0.5;
/** The solver blends the weights of this many clips. */
const SLOTS = 4;

/** @param {string | URL} url */
async function fetched(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} cannot be loaded: ${response.status} ${response.statusText}`);
  return response.arrayBuffer();
}

/** @type {Promise<Solver> | undefined} */
let sharedSolver;

/** The WebAssembly module and its memory. One serves any number of rigs and characters. */
export class Solver {
  #memory = new WebAssembly.Memory({ initial: STACK_TOP / PAGE });
  #end = STACK_TOP;
  /** @type {Map<number, number[]>} Blocks that were given back, by size. */
  #free = new Map();
  /** @internal */ f32 = new Float32Array(this.#memory.buffer);
  /** @internal */ f64 = new Float64Array(this.#memory.buffer);
  /** @internal @type {(...values: number[]) => void} */ update = () => {};
  /** @internal */ release = "";

  /** @param {string | URL | BufferSource} [source] The module's address or its bytes. */
  static async load(source = new URL("regalia.wasm", import.meta.url)) {
    const module = await WebAssembly.compile(
      typeof source === "string" || source instanceof URL ? await fetched(source) : source,
    );
    const [note] = WebAssembly.Module.customSections(module, "regalia");
    if (!note) throw new Error("This WebAssembly module is not Regalia's.");
    const { layout, release } = JSON.parse(new TextDecoder().decode(note));
    if (layout !== LAYOUT) {
      throw new Error(
        `regalia.wasm is of version ${layout}, from Regalia ${release}, but regalia.js is of version ${LAYOUT}. ` +
          "Take both from one export.",
      );
    }
    const solver = new Solver();
    const { exp, sin, cos, acos } = Math;
    const stack = new WebAssembly.Global({ value: "i32", mutable: true }, STACK_TOP);
    const env = { __linear_memory: solver.#memory, __stack_pointer: stack, exp, sin, cos, acos };
    solver.update = /** @type {Solver["update"]} */ ((await WebAssembly.instantiate(module, { env })).exports.update);
    solver.release = release;
    return solver;
  }

  /** @internal @param {Uint8Array} bytes @returns {number} The address of a copy of them. */
  place(bytes) {
    let address = this.#free.get(bytes.length)?.pop();
    if (address === undefined) {
      address = this.#end;
      const missing = address + bytes.length - this.#memory.buffer.byteLength;
      if (missing > 0) this.#memory.grow(Math.ceil(missing / PAGE));
      this.#end += bytes.length;
      this.f32 = new Float32Array(this.#memory.buffer);
      this.f64 = new Float64Array(this.#memory.buffer);
    }
    new Uint8Array(this.#memory.buffer).set(bytes, address);
    return address;
  }

  /** @internal @param {number} address @param {number} size */
  giveBack(address, size) {
    const free = this.#free.get(size) ?? [];
    this.#free.set(size, free);
    free.push(address);
  }
}

/** What all copies of one character share. */
export class Rig {
  /** @internal */ description;
  /** @internal */ solver;
  /** @internal */ address;
  /** @internal */ template;

  /**
   * @param {string | URL} url The address of a `.rig` file.
   * @param {Solver} [solver] If not given, `regalia.wasm` is loaded from beside this file, once for all rigs.
   */
  static async load(url, solver) {
    if (!solver && !sharedSolver) {
      sharedSolver = Solver.load();
      sharedSolver.catch(() => {
        sharedSolver = undefined;
      });
    }
    const [bytes, loaded] = await Promise.all([fetched(url), solver ?? sharedSolver]);
    return new Rig(bytes, /** @type {Solver} */ (loaded));
  }

  /** @param {ArrayBuffer | Uint8Array} file The bytes of a `.rig` file. @param {Solver} solver */
  constructor(file, solver) {
    const bytes = file instanceof Uint8Array ? file : new Uint8Array(file);
    const decoder = new TextDecoder();
    if (bytes.length < 8 || decoder.decode(bytes.subarray(0, 4)) !== "RGLA")
      throw new Error("This is not a .rig file.");
    const start = 8 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(4, true);
    if (start > bytes.length) throw new Error("This .rig file is cut short.");
    /** @type {Description} */
    const description = JSON.parse(decoder.decode(bytes.subarray(8, start)));
    const { name, layout, release, sizes } = description;
    if (layout !== LAYOUT) {
      throw new Error(
        `The rig of "${name}" is of version ${layout}, from Regalia ${release}, but regalia.wasm is of version ` +
          `${LAYOUT}, from Regalia ${solver.release}. Export the character again, and use the files of that export.`,
      );
    }
    if (start + sizes[0] + sizes[1] !== bytes.length) throw new Error(`The rig of "${name}" is cut short or damaged.`);

    /** The character's name, as its files have it. */
    this.name = name;
    /** Its clips. */
    this.clips = description.clips;
    /** The longest side of the box around it, in metres. */
    this.size = description.size;
    /** The direction that it faces. */
    this.forward = description.forward;
    /** Its definition's wind. */
    this.wind = description.wind;
    /** The height of its definition's `ground`, or null if it has none. */
    this.ground = description.ground;
    this.description = description;
    this.solver = solver;
    this.address = solver.place(bytes.subarray(start, start + sizes[0]));
    this.template = Uint8Array.from(bytes.subarray(start + sizes[0]));
  }

  /**
   * Make a loaded model live, or a copy of it from `SkeletonUtils.clone`.
   * @param {Object3D} root The glTF's scene. The character is wherever that is in the world.
   * @param {{ mixer?: AnimationMixer, clips?: AnimationClip[] }} [animation] With these, a change of clip or the seam
   *   of a loop is no jolt, and each clip has the `weight` that the definition gives it.
   */
  attach(root, animation = {}) {
    return new LiveCharacter(this, root, animation);
  }
}

/** One character in a scene. `Rig.attach` makes it. */
export class LiveCharacter {
  /** From 0, for the baked motion alone, to 1 for the live. At 0 nothing is simulated. */
  weight = 1;
  /** @type {Vector3} The velocity of the air in the world. It starts as the definition's. */
  wind;

  #rig;
  #root;
  #address;
  #controls;
  #position;
  #rotation;
  #scale;
  #lastScale = 0;
  /** @type {number | null} */
  #floor = null;
  #isAsleep = false;
  #isDisposed = false;
  #reads;
  #positions;
  #rotations;
  #morphs;
  #sockets;
  #mixer;
  #clips;
  #onLoop;

  /** @internal @param {Rig} rig @param {Object3D} root @param {Parameters<Rig["attach"]>[1] & object} animation */
  constructor(rig, root, { mixer, clips = root.animations }) {
    const { description } = rig;
    const objects = markedObjects(root, description.id);
    /** @param {number} node */
    const find = (node) => {
      const object = objects.get(node);
      if (object) return object;
      throw new Error(
        `This model is not the one that the rig of "${rig.name}" was exported with, or has lost some of its nodes. ` +
          `Use ${rig.name}.glb from the same export.`,
      );
    };
    const row = description.rowSize;
    this.#reads = description.reads.map(([node, holder]) => ({ object: find(holder), entry: node * row }));
    const rotated = description.writes.map(([node]) => node);
    const moved = description.writes.filter(([, moves]) => moves).map(([node]) => node);
    this.#positions = looseValues(
      moved.map((node) => find(node).position),
      moved.map((node) => node * row),
      3,
    );
    this.#rotations = looseValues(
      rotated.map((node) => find(node).quaternion),
      rotated.map((node) => node * row + 3),
      4,
    );
    this.#morphs = description.morphs.map(([node, target, entry]) => ({
      weights: morphsOf(find(node)),
      target,
      entry,
    }));
    this.#sockets = new Map(description.sockets.map(([name, node]) => [name, find(node)]));

    this.#rig = rig;
    this.#root = root;
    this.#address = rig.solver.place(rig.template);
    this.#controls = Object.fromEntries(
      Object.entries(description.controls).map(([name, offset]) => [name, (this.#address + offset) / 8]),
    );
    this.#position = root.position.clone();
    this.#rotation = root.quaternion.clone();
    this.#scale = root.scale.clone();
    this.wind = root.position.clone().fromArray(description.wind);

    const numberOf = (/** @type {AnimationClip} */ clip) => rig.clips.findIndex(({ name }) => name === clip.name);
    this.#mixer = mixer;
    this.#clips = mixer ? clips.map((clip) => ({ clip, number: numberOf(clip), weight: 0 })) : [];
    this.#onLoop = (/** @type {{ action: import("three").AnimationAction }} */ { action }) => {
      const info = rig.clips[numberOf(action.getClip())];
      const jumps = info && (!info.isSeamless || Math.hypot(...info.rootMotion) > 0.01 * rig.size);
      if (jumps && action.getEffectiveWeight() > 0) this.cut();
    };
    mixer?.addEventListener("loop", this.#onLoop);
    this.reset();
  }

  /** The height of the floor in the world. With null, as at first, it is at the character's feet wherever they are. */
  get floor() {
    return this.#floor;
  }

  /** @param {number | null} height -Infinity is no floor. */
  set floor(height) {
    if (height !== null && this.#rig.ground === null) {
      throw new Error(`"${this.#rig.name}" has no floor. Give its definition \`ground = 0\`, and export it again.`);
    }
    this.#floor = height;
  }

  /** @returns {string[]} The names of its sockets. */
  get sockets() {
    return [...this.#sockets.keys()];
  }

  /**
   * The object of a socket. What is added to it goes with it, and swings if the socket does.
   * @param {string} name
   * @returns {Object3D}
   */
  socket(name) {
    const object = this.#sockets.get(name);
    if (object) return object;
    throw new Error(`"${this.#rig.name}" has no socket "${name}". It has: ${this.sockets.join(", ") || "none"}.`);
  }

  /** Say that the character has been put somewhere else at once. Its loose parts go on as if nothing had happened. */
  teleport() {
    this.#set("is_teleported", 1);
  }

  /** Say that its pose jumps in this step, which its loose parts are not to feel. */
  cut() {
    this.#set("is_cut", 1);
  }

  /**
   * Start the simulation afresh at the next update.
   * @param {number} [settle] The most seconds that it is given to come to rest.
   */
  reset(settle = this.#rig.description.settle) {
    if (!(settle >= 0 && settle <= 1000)) throw new RangeError(`settle is from 0 to 1000 seconds, not ${settle}.`);
    this.#set("is_restarted", 1);
    this.#set("settle", settle);
  }

  /**
   * Move the loose parts. Call it once a frame, after the mixer and all else that moves the character.
   * @param {number} seconds
   */
  update(seconds) {
    if (this.#isDisposed) throw new Error(`This "${this.#rig.name}" has been disposed of.`);
    if (!(seconds >= 0)) throw new RangeError(`A step is 0 seconds or more, not ${seconds}.`);
    const weight = Math.min(this.weight, 1);
    if (!(weight > 0) || !this.#readPlace()) {
      if (!this.#isAsleep) this.#writePose(0);
      this.#isAsleep = true;
      return;
    }
    if (this.#isAsleep) this.reset(WAKING);
    this.#isAsleep = false;
    if (seconds > LONGEST_STEP) {
      this.teleport();
      this.cut();
    }
    this.#readClips();
    this.#readPose();
    const { solver, address, description } = this.#rig;
    const { shared, own } = description;
    solver.update(
      address + shared.rig,
      this.#address + own.state,
      this.#address + own.inputs,
      address + shared.scratch,
      this.#address + own.controls,
      Math.min(seconds, LONGEST_STEP),
    );
    this.#writePose(weight);
  }

  /** Give the joints back to the mixer, and the character's memory to the next one. */
  dispose() {
    if (this.#isDisposed) return;
    this.#writePose(0);
    this.#isDisposed = true;
    this.#mixer?.removeEventListener("loop", this.#onLoop);
    this.#rig.solver.giveBack(this.#address, this.#rig.template.length);
  }

  /** @param {string} control @param {number} value */
  #set(control, value) {
    if (!this.#isDisposed) this.#rig.solver.f64[this.#controls[control]] = value;
  }

  /** A character that is scaled or mirrored moves as it would if it were not. Returns false if it has no size. */
  #readPlace() {
    const { f64 } = this.#rig.solver;
    const [position, rotation, controls] = [this.#position, this.#rotation, this.#controls];
    this.#root.updateWorldMatrix(true, false);
    this.#root.matrixWorld.decompose(position, rotation, this.#scale);
    const scale = this.#scale.y;
    if (!(scale > 0) || this.#root.matrixWorld.determinant() === 0) return false;
    if (!Number.isFinite(position.lengthSq() + rotation.lengthSq() + this.wind.lengthSq())) {
      throw new RangeError(`The position, the rotation or the wind of "${this.#rig.name}" is not a number.`);
    }
    // The world of a mirrored character is mirrored along X too, which leaves it a plain rotation.
    const mirror = Math.sign(this.#scale.x);
    if (Math.abs(scale * mirror - this.#lastScale) > 1e-6 * scale) this.teleport();
    this.#lastScale = scale * mirror;
    putVector(f64, controls.position, position, mirror, scale);
    putVector(f64, controls.wind, this.wind, mirror, scale);
    rotation.set(rotation.x, rotation.y * mirror, rotation.z * mirror, rotation.w).normalize();
    rotation.toArray(f64, controls.rotation);

    const height = this.#floor === null ? 0 : (this.#floor - position.y) / scale - (this.#rig.ground ?? 0);
    const rise = Math.min(Math.max(height, -NO_FLOOR), NO_FLOOR) || 0;
    if (Math.abs(rise - f64[controls.ground_rise]) > JUMP) this.cut();
    f64[controls.ground_rise] = rise;
    return true;
  }

  #readClips() {
    let changed = 0;
    for (const each of this.#clips) {
      const action = this.#mixer?.existingAction(each.clip);
      const weight = action?.isScheduled() ? action.getEffectiveWeight() : 0;
      changed = Math.max(changed, Math.abs(weight - each.weight));
      each.weight = weight;
    }
    if (changed > SUDDEN) this.cut();
    if (!this.#rig.description.hasWeights) return;
    const { f64 } = this.#rig.solver;
    const playing = this.#clips.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight);
    let total = 0;
    for (let slot = 0; slot < SLOTS; slot++) {
      const { number = -1, weight = 0 } = playing[slot] ?? {};
      total += weight;
      f64[this.#controls.clips + slot] = number;
      f64[this.#controls.blends + slot] = slot === 0 ? 1 : weight / (total || 1);
    }
  }

  #readPose() {
    const { f32 } = this.#rig.solver;
    const first = (this.#address + this.#rig.description.own.pose) / 4;
    for (const { object, entry } of this.#reads) {
      object.position.toArray(f32, first + entry);
      // The solver takes unit quaternions, and a mixer's or a game's may have drifted.
      const rotation = this.#rotation.copy(object.quaternion).normalize();
      rotation.toArray(f32, first + entry + 3);
      object.scale.toArray(f32, first + entry + 7);
    }
    for (const { weights, target, entry } of this.#morphs) f32[first + entry] = weights[target] ?? 0;
  }

  /** @param {number} weight */
  #writePose(weight) {
    const { f32 } = this.#rig.solver;
    const first = (this.#rig.address + this.#rig.description.shared.pose) / 4;
    writePositions(this.#positions, f32, first, weight);
    writeRotations(this.#rotations, f32, first, weight);
  }
}

/**
 * The positions or the quaternions of the loose joints. A mixer sets a joint only when its value changes, so one that
 * still holds what was written to it has the baked value that it had before.
 * @template T
 * @param {T[]} targets
 * @param {number[]} entries Where each starts in a pose.
 * @param {number} size The numbers in each.
 */
function looseValues(targets, entries, size) {
  const baked = new Float64Array(size * targets.length);
  return { targets, entries: Int32Array.from(entries), baked, written: baked.slice().fill(Number.NaN) };
}

/**
 * @param {ReturnType<typeof looseValues<Vector3>>} loose
 * @param {Float32Array} live @param {number} first @param {number} weight
 */
function writePositions({ targets, entries, baked, written }, live, first, weight) {
  for (let number = 0, at = 0; number < targets.length; number++, at += 3) {
    const position = targets[number];
    if (position.x !== written[at] || position.y !== written[at + 1] || position.z !== written[at + 2]) {
      position.toArray(baked, at);
    }
    blend(written, at, baked, live, first + entries[number], 3, 1 - weight, weight);
    position.fromArray(written, at);
  }
}

/**
 * @param {ReturnType<typeof looseValues<Quaternion>>} loose
 * @param {Float32Array} live @param {number} first @param {number} weight
 */
function writeRotations({ targets, entries, baked, written }, live, first, weight) {
  // A quaternion's setters also find its object's Euler angles, which nothing draws from, and which would take a fifth
  // of a step. So its fields are set directly, where it has them.
  const isQuiet = weight > 0 && targets.length > 0 && "_x" in targets[0];
  for (let number = 0, at = 0; number < targets.length; number++, at += 4) {
    const quaternion = targets[number];
    const from = first + entries[number];
    const { x, y, z, w } = quaternion;
    if (x !== written[at] || y !== written[at + 1] || z !== written[at + 2] || w !== written[at + 3]) {
      quaternion.toArray(baked, at);
    }
    if (weight === 1) {
      written[at] = live[from];
      written[at + 1] = live[from + 1];
      written[at + 2] = live[from + 2];
      written[at + 3] = live[from + 3];
    } else {
      blendRotations(written, at, baked, live, from, weight);
    }
    if (isQuiet) {
      const fields = /** @type {Record<string, number>} */ (/** @type {unknown} */ (quaternion));
      fields._x = written[at];
      fields._y = written[at + 1];
      fields._z = written[at + 2];
      fields._w = written[at + 3];
    } else {
      quaternion.fromArray(written, at);
    }
  }
}

/** The objects that an export marked, by node. Where one character holds another of its kind, its own come first. */
function markedObjects(/** @type {Object3D} */ root, /** @type {string} */ id) {
  /** @type {Map<number, Object3D>} */
  const objects = new Map();
  const pending = [root];
  for (const object of pending) {
    const [rig, node] = object.userData.regalia_node ?? [];
    if (rig === id && !objects.has(node)) objects.set(node, object);
    pending.push(...object.children);
  }
  return objects;
}

/** A mesh of several materials is a group, whose children have the weights. @param {Object3D} object */
function morphsOf(object) {
  const meshes = /** @type {{ morphTargetInfluences?: number[] }[]} */ ([object, ...object.children]);
  return meshes.find((mesh) => mesh.morphTargetInfluences)?.morphTargetInfluences ?? [];
}

/** @param {Float64Array} to @param {number} at @param {Vector3} vector @param {number} mirror @param {number} scale */
function putVector(to, at, vector, mirror, scale) {
  to[at] = (vector.x * mirror) / scale;
  to[at + 1] = vector.y / scale;
  to[at + 2] = vector.z / scale;
}

/**
 * @param {Float64Array} to @param {number} at @param {Float64Array} baked @param {Float32Array} live
 * @param {number} from @param {number} count @param {number} ofBaked @param {number} ofLive
 */
function blend(to, at, baked, live, from, count, ofBaked, ofLive) {
  for (let part = 0; part < count; part++) to[at + part] = baked[at + part] * ofBaked + live[from + part] * ofLive;
}

/**
 * @param {Float64Array} to @param {number} at @param {Float64Array} baked @param {Float32Array} live
 * @param {number} from @param {number} weight
 */
function blendRotations(to, at, baked, live, from, weight) {
  let dot = 0;
  for (let part = 0; part < 4; part++) dot += baked[at + part] * live[from + part];
  const length = Math.sqrt((1 - weight) ** 2 + weight ** 2 + 2 * weight * (1 - weight) * Math.abs(dot));
  blend(to, at, baked, live, from, 4, (1 - weight) / length, (dot < 0 ? -weight : weight) / length);
}
