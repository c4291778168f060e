// All that the page knows. A module changes it with `update`, and follows it with `watch`.

/**
 * @typedef {object} Picking A click in the viewport is awaited.
 * @property {"joint" | "skin"} what
 * @property {(picked: Value) => void} done Given null if the user gives up.
 */

export const store = {
  state: /** @type {State} */ ({}),
  schema: /** @type {Schema} */ ({}),
  frame: /** @type {Frame | null} */ (null),
  findings: /** @type {Finding[]} */ ([]),
  /** The index of an attachment, or -1 for the character itself. */
  selected: -1,
  /** Null is the bind pose. */
  clip: /** @type {string | null} */ (null),
  /** The clip that it is played into, to see the join. */
  next: /** @type {string | null} */ (null),
  playing: true,
  /** Whether the bake is shown, rather than the live rods. */
  baked: false,
  /** @type {"values" | "paint" | "roles" | "check"} */
  tab: "values",
  /** `fill` is what a click fills, or "" for the brush. A radius of 0 is one that suits the character. */
  brush: { layer: "cloth", fill: "", within: "material", radius: 0, reach: 0.05 },
  /** Whether a change to a spring goes to its whole family. */
  alike: true,
  /** The role that is pointed at. */
  role: "",
  checked: /** @type {Checked | null} */ (null),
  checking: /** @type {JobStatus | null} */ (null),
  time: 0,
  speed: 1,
  position: [0, 0, 0],
  guides: new Set(["triangles"]),
  /** @type {"translate" | "rotate" | "scale" | "drag"} */
  tool: "translate",
  picking: /** @type {Picking | null} */ (null),
  baking: /** @type {JobStatus | null} */ (null),
  /** What the latest download could not hold. @type {string[]} */
  losses: [],
  /** What the server is doing that takes a while. */
  busy: "",
  toast: { text: "", isError: false },
  isConnected: true,
};

/** @type {{keys: string[], follow: () => void}[]} */
const watchers = [];

/** @param {Partial<typeof store>} changes */
export function update(changes) {
  const changed = Object.entries(changes).filter(([key, value]) => Reflect.get(store, key) !== value);
  Object.assign(store, changes);
  for (const { keys, follow } of watchers) {
    if (changed.some(([key]) => keys.includes(key))) follow();
  }
}

/** Call a function now, and whenever one of these changes. @param {(keyof typeof store)[]} keys @param {() => void} follow */
export function watch(keys, follow) {
  watchers.push({ keys, follow });
  follow();
}

/** The definition's own, and then those of the base's file. @returns {Table[]} */
export function attachments() {
  return [...(store.state.document.attachment ?? []), ...store.state.inherited.map(({ values }) => values)];
}

/** The identity of each of `attachments`. */
export function idsOf(state = store.state) {
  return [...state.ids, ...state.inherited.map(({ id }) => id)];
}

/** The springs that are tuned together with the selected one, itself too. */
export function family() {
  return store.state.families.find((members) => members.includes(selectedId())) ?? [];
}

/** What the latest check has found in a clip. @param {string | null} clip */
export function findingsIn(clip) {
  return store.checked?.findings.filter((finding) => clip !== null && finding.clip === clip) ?? [];
}

/** @returns {Table | undefined} */
export function selection() {
  return attachments()[store.selected];
}

/** Commands name an attachment by this, since its index may have changed by the time that they arrive. */
export function selectedId() {
  return idsOf()[store.selected];
}

/** @param {string} type */
export function schemaOf(type) {
  const all = store.schema.properties.attachment.items.oneOf;
  return all.find((schema) => schema.properties.type.const === type) ?? all[0];
}

export function attachmentTypes() {
  return store.schema.properties.attachment.items.oneOf.map((schema) => String(schema.properties.type.const));
}

/** Select the attachment of this name, or the one that holds it, as `lantern` holds `lantern/hook`. @param {string} name */
export function selectNamed(name) {
  update({ selected: attachments().findIndex((each) => name === each.name || name.startsWith(`${each.name}/`)) });
}

/** @param {string} text */
export function tell(text, isError = false) {
  update({ toast: { text, isError } });
}
