// What the server sends. `tests/editor/test_server.py` holds these to the real thing.

// biome-ignore lint/suspicious/noExplicitAny: a document holds whatever the user has typed.
type Value = any;
type Table = Record<string, Value>;
type Keys = (string | number)[];

interface State {
  version: number;
  file: string;
  isNew: boolean;
  isUnsaved: boolean;
  isInConflict: boolean;
  collisions: { key: string; label: string; ours: Value; theirs: Value }[];
  canUndo: boolean;
  canRedo: boolean;
  document: Table;
  /** The identity of each attachment, which lasts through renaming and moving. */
  ids: number[];
  /** The springs and colliders of the base's own file. A command that names one copies it into the document. */
  inherited: { id: number; values: Table }[];
  /** The identities of springs that belong together. */
  families: number[][];
  problem: { message: string; keys: Keys } | null;
  warnings: string[];
  scene: SceneDescription;
}

interface SceneDescription {
  number: number;
  look: number;
  bounds: number[][];
  nodes: NodeDescription[];
  parts: Record<string, number[]>;
  clips: { name: string; start: number; end: number }[];
  lozenges: { name: string; size: number[]; radius: number; isGround: boolean }[];
  capsules: { attachment: string; radius: number }[];
  roles: { role: string; node: number | null; reason: string }[];
  inForce: Record<string, Record<string, number>>;
  handles: Record<string, { node: number; local: number[] }>;
}

interface NodeDescription {
  name: string;
  parent: number;
  isJoint: boolean;
  /** Whether a cloth has made it. */
  isGrid: boolean;
  socket: string;
  mesh: string | null;
  morphs: number;
}

interface Finding {
  kind: string;
  severity: string;
  message: string;
  remedy: string;
  attachment: string | null;
  clip: string | null;
  lozenge: string | null;
  time: number | null;
  part: string | null;
  excess: number;
}

interface Checked {
  scene: number;
  findings: Finding[];
}

/** Its arrays have an entry for each triangle. */
interface Painted {
  top: number | null;
  arrays: Record<string, Float32Array>;
}

interface Frame {
  version: number;
  scene: number;
  time: number;
  loops: boolean;
  origin: number[];
  travelled: number[];
  isBaking: boolean;
  stuck: Finding[];
  arrays: Record<string, Float32Array>;
}

interface Listing {
  folder: string;
  up: string | null;
  folders: { name: string; path: string }[];
  files: { name: string; path: string }[];
}

interface JobStatus {
  done: number;
  total: number;
  isReady: boolean;
  error: string | null;
  warnings: string[];
}

/** The part of JSON Schema that the definition's uses. */
interface Schema {
  "x-kind": string;
  "x-unit"?: string;
  "x-names"?: string;
  description?: string;
  default?: Value;
  const?: string;
  type?: string | string[];
  minimum: number;
  maximum: number;
  minItems: number;
  enum: string[];
  required: string[];
  items: Schema;
  anyOf: Schema[];
  oneOf: Schema[];
  properties: Record<string, Schema>;
  propertyNames: Schema;
  additionalProperties: Schema;
}
