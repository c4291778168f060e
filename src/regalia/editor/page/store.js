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
  playing: true,
  time: 0,
  speed: 1,
  position: [0, 0, 0],
  guides: new Set(["triangles"]),
  /** @type {"translate" | "rotate" | "scale" | "drag"} */
  tool: "translate",
  picking: /** @type {Picking | null} */ (null),
  baking: /** @type {BakeStatus | null} */ (null),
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

/** @returns {Table[]} */
export function attachments() {
  return store.state.document.attachment ?? [];
}

/** @returns {Table | undefined} */
export function selection() {
  return attachments()[store.selected];
}

/** Commands name an attachment by this, since its index may have changed by the time that they arrive. */
export function selectedId() {
  return store.state.ids[store.selected];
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
