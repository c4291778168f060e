// The stream of poses. The page wishes for one frame at a time, and the server simulates it.

import { accept, ask, complain, unpacked } from "./api.js";
import { selection, store, update, watch } from "./store.js";

/** While paused, the server is asked this often, in milliseconds, so that changes on disk still show. */
const IDLE = 400;
const LONGEST_STEP = 0.25;

/** @param {WebSocket} socket @returns {Promise<ArrayBuffer | string>} */
function reply(socket) {
  return new Promise((resolve) => socket.addEventListener("message", ({ data }) => resolve(data), { once: true }));
}

export function streamPoses() {
  const socket = new WebSocket(new URL("api/poses", location.href.replace("http", "ws")));
  socket.binaryType = "arraybuffer";
  let wake = () => {};
  let isStale = true;
  watch(["state", "selected", "clip", "next", "baked", "tab", "playing", "time", "position", "guides"], () => {
    isStale = true;
    wake();
  });

  async function stream() {
    for (let before = performance.now(); socket.readyState === WebSocket.OPEN; ) {
      const { clip, next, baked, time, position } = store;
      const stiff = store.tab === "paint";
      const playing = store.playing && !stiff;
      const [now, wasStale] = [performance.now(), isStale];
      const seconds = Math.min((now - before) / 1000, LONGEST_STEP) * store.speed;
      // A socket's one limit helps to place it, where the many of a cape would hide it.
      const { name, type } = selection() ?? {};
      const selected = name && ["joint", "face"].includes(type) ? String(name) : null;
      const guides = [...store.guides];
      socket.send(JSON.stringify({ clip, next, baked, stiff, playing, time, seconds, position, selected, guides }));
      [before, isStale] = [now, false];
      const data = await reply(socket);
      if (typeof data === "string") {
        complain(data);
        update(baked ? { baked: false } : { clip: null, playing: false });
      } else {
        /** @type {Frame} */
        const frame = unpacked(data);
        if (frame.version > store.state.version) accept(await ask("state"));
        if (playing && store.playing && clip === store.clip && next === store.next) {
          update({ frame, time: frame.time });
        } else if (wasStale || frame.scene !== store.frame?.scene || store.frame.isBaking) update({ frame });
      }
      if (store.playing && store.tab !== "paint") await new Promise(requestAnimationFrame);
      else if (!isStale) {
        await new Promise((resolve) => {
          wake = () => resolve(null);
          setTimeout(resolve, IDLE);
        });
        before = performance.now();
      }
    }
  }

  socket.addEventListener("open", () => stream().catch(complain));
  socket.addEventListener("close", () => update({ isConnected: false }));
}
