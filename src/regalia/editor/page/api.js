// Requests to the server. Commands go one at a time, in order.

import { sentence } from "./dom.js";
import { idsOf, selectedId, store, tell, update } from "./store.js";

export const STOPPED = "The editor has stopped. Run `regalia edit` again.";

export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {Table} [body] */
export async function request(path, body) {
  const response = await fetch(`api/${path}`, body && { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Refusal(STOPPED, 0);
  });
  if (response.ok) return response;
  const reason = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(reason.error, response.status);
}

/** @param {string} path @param {Table} [body] */
export async function ask(path, body) {
  return (await request(path, body)).json();
}

/** An answer that has arrays after its JSON. @param {ArrayBuffer} data */
export function unpacked(data) {
  const size = new DataView(data).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, size)));
  let offset = 4 + size;
  for (const [name, length] of Object.entries(header.arrays)) {
    header.arrays[name] = new Float32Array(data, offset, length);
    offset += 4 * length;
  }
  return header;
}

/** @param {unknown} error */
export function complain(error) {
  tell(sentence(error instanceof Error ? error.message : String(error)), true);
}

/** @param {State} state @param {number | null} select */
export function accept(state, select = null) {
  if (state.version < store.state.version) return;
  // The first state has none before it.
  const followed = store.state.ids ? idsOf(state).indexOf(selectedId()) : -1;
  const selected = Math.min(select ?? (followed < 0 ? store.selected : followed), idsOf(state).length - 1);
  const [clip, next] = [store.clip, store.next].map((name) =>
    state.scene.clips.some((each) => each.name === name) ? name : null,
  );
  update({ state, selected, clip, next });
}

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** @type {Table | null} */
let latest = null;

/** Of the commands of one gesture that are waiting, only the last is sent. @param {Table} command */
export function attempt(command) {
  latest = command;
  const sent = queue.then(async () => {
    if (command.gesture && latest !== command && latest?.gesture === command.gesture) return;
    const { state, select, notes } = await ask("do", command);
    accept(state, select);
    if (notes.length) tell(notes.map(sentence).join(" "));
  });
  queue = sent.catch(() => {});
  return sent;
}

/** As `attempt`, but a refusal is shown to the user. @param {Table} command */
export function send(command) {
  return attempt(command).catch(complain);
}

/**
 * @param {Keys} keys Those of an attachment's value have its identity in place of its index.
 * @param {Value} value Null for the default.
 * @param {string} [gesture]
 */
export function set(keys, value, gesture) {
  const id = keys[0] === "attachment" ? keys[1] : undefined;
  const alike = store.alike && keys[2] === "pendulum" && keys.length > 3 && keys[3] !== "collide";
  return send({ do: "set", keys, value, gesture, id, alike });
}

/** A name for the edits of one drag, which are undone together. */
export function newGesture() {
  return crypto.randomUUID();
}
