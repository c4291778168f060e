import type { AnimationClip, AnimationMixer, Object3D, Vector3 } from "three";
export type ClipInfo = {
    name: string;
    /**
     * Whether it is meant to be played as a loop.
     */
    loops: boolean;
    /**
     * Whether its end leads into its start.
     */
    isSeamless: boolean;
    /**
     * How far the hips move from its start to its end, in metres.
     */
    rootMotion: number[];
    /**
     * The velocity that it stands for, if it runs on the spot.
     */
    travel: number[];
};
export type Description = {
    layout: number;
    release: string;
    id: string;
    name: string;
    clips: ClipInfo[];
    wind: number[];
    ground: number | null;
    size: number;
    forward: number[];
    settle: number;
    hasWeights: boolean;
    sockets: [string, number][];
    /**
     * A node of the solver, and the node that has its animated transform.
     */
    reads: [number, number][];
    /**
     * A node that the solver moves, and whether that is by its position too.
     */
    writes: [number, boolean][];
    /**
     * A mesh, one of its targets, and that weight's entry in a pose.
     */
    morphs: [number, number, number][];
    /**
     * The entries of a pose for each node: its position, quaternion and scale come first.
     */
    rowSize: number;
    shared: Record<string, number>;
    own: Record<string, number>;
    controls: Record<string, number>;
    sizes: [number, number];
};
/** The WebAssembly module and its memory. One serves any number of rigs and characters. */
export declare class Solver {
    #private;
    /** @param {string | URL | BufferSource} [source] The module's address or its bytes. */
    static load(source?: string | URL | BufferSource): Promise<Solver>;
}
/** What all copies of one character share. */
export declare class Rig {
    /** The character's name, as its files have it. */
    name: string;
    /** Its clips. */
    clips: ClipInfo[];
    /** The longest side of the box around it, in metres. */
    size: number;
    /** The direction that it faces. */
    forward: number[];
    /** Its definition's wind. */
    wind: number[];
    /** The height of its definition's `ground`, or null if it has none. */
    ground: number | null;
    /**
     * @param {string | URL} url The address of a `.rig` file.
     * @param {Solver} [solver] If not given, `regalia.wasm` is loaded from beside this file, once for all rigs.
     */
    static load(url: string | URL, solver?: Solver): Promise<Rig>;
    /** @param {ArrayBuffer | Uint8Array} file The bytes of a `.rig` file. @param {Solver} solver */
    constructor(file: ArrayBuffer | Uint8Array, solver: Solver);
    /**
     * Make a loaded model live, or a copy of it from `SkeletonUtils.clone`.
     * @param {Object3D} root The glTF's scene. The character is wherever that is in the world.
     * @param {{ mixer?: AnimationMixer, clips?: AnimationClip[] }} [animation] With these, a change of clip or the seam
     *   of a loop is no jolt, and each clip has the `weight` that the definition gives it.
     */
    attach(root: Object3D, animation?: {
        mixer?: AnimationMixer;
        clips?: AnimationClip[];
    }): LiveCharacter;
}
/** One character in a scene. `Rig.attach` makes it. */
export declare class LiveCharacter {
    #private;
    /** From 0, for the baked motion alone, to 1 for the live. At 0 nothing is simulated. */
    weight: number;
    /** @type {Vector3} The velocity of the air in the world. It starts as the definition's. */
    wind: Vector3;
    /** The height of the floor in the world. With null, as at first, it is at the character's feet wherever they are. */
    get floor(): number | null;
    /** @param {number | null} height -Infinity is no floor. */
    set floor(height: number | null);
    /** @returns {string[]} The names of its sockets. */
    get sockets(): string[];
    /**
     * The object of a socket. What is added to it goes with it, and swings if the socket does.
     * @param {string} name
     * @returns {Object3D}
     */
    socket(name: string): Object3D;
    /** Say that the character has been put somewhere else at once. Its loose parts go on as if nothing had happened. */
    teleport(): void;
    /** Say that its pose jumps in this step, which its loose parts are not to feel. */
    cut(): void;
    /**
     * Start the simulation afresh at the next update.
     * @param {number} [settle] The most seconds that it is given to come to rest.
     */
    reset(settle?: number): void;
    /**
     * Move the loose parts. Call it once a frame, after the mixer and all else that moves the character.
     * @param {number} seconds
     */
    update(seconds: number): void;
    /** Give the joints back to the mixer, and the character's memory to the next one. */
    dispose(): void;
}
