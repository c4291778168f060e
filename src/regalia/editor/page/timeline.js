// The list of clips, and the timeline.

import { currentClip, FPS, seek } from "./actions.js";
import { element, fill, find, icon, iconButton } from "./dom.js";
import { store, update, watch } from "./store.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2];

export function showClips() {
  const list = element("ul", { role: "listbox", "aria-label": "Clips" });
  const search = element("input", { type: "search", placeholder: "Search", "aria-label": "Search clips" });
  fill(find("#clips"), element("header", {}, element("h2", {}, "Clips"), search), list);

  /** @param {string | null} clip @param {string} note */
  function row(clip, note) {
    const label = clip ?? "Bind pose";
    const onclick = () => update({ clip, time: 0, playing: clip !== null });
    const properties = { role: "option", "aria-label": label, "aria-selected": clip === store.clip, onclick };
    return element("li", properties, element("span", {}, label), element("small", {}, note));
  }

  let shown = "";
  const show = () => {
    const clips = store.state.scene.clips.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    const wanted = JSON.stringify([clips, store.clip]);
    if (wanted === shown) return;
    shown = wanted;
    fill(list, row(null, ""), ...clips.map(({ name, start, end }) => row(name, `${(end - start).toFixed(2)} s`)));
    list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  };
  search.oninput = show;
  watch(["state", "clip"], show);
}

export function showTimeline() {
  const play = iconButton("pause", "Play or pause", () => update({ playing: !store.playing }));
  const scrubber = element("input", { type: "range", step: "any", "aria-label": "Time" });
  const clock = element("output");
  const speeds = SPEEDS.map((speed) => element("option", { value: speed, selected: speed === 1 }, `${speed}×`));
  const speed = element("select", { "aria-label": "Speed" }, ...speeds);
  scrubber.oninput = () => seek(Number(scrubber.value));
  scrubber.onpointerdown = () => update({ playing: false });
  speed.onchange = () => {
    update({ speed: Number(speed.value) });
    speed.blur();
  };
  fill(find("#timeline"), play, scrubber, clock, speed);
  watch(["playing"], () => fill(play, icon(store.playing ? "pause" : "play")));
  watch(["state", "clip", "time", "frame"], () => {
    const { start, end } = currentClip() ?? { start: 0, end: 0 };
    const time = store.frame?.time ?? 0;
    Object.assign(scrubber, { min: start, max: end, disabled: end === start, value: store.time });
    const key = Math.round(Math.max(time - start, 0) * FPS);
    clock.value = store.clip === null ? "bind pose" : `${time.toFixed(2)} s · ${key}${store.frame?.loops ? " ↻" : ""}`;
  });
}
