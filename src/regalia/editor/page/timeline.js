// The list of clips, and the timeline.

import { addClips, FPS, seek, timeSpan } from "./actions.js";
import { button, element, fill, find, icon, iconButton, sentence } from "./dom.js";
import { goTo } from "./panel/check.js";
import { findingsIn, store, update, watch } from "./store.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2];

/** How many problems the check has found in a clip. It is red if one is an error. @param {string | null} clip */
function badge(clip) {
  const found = findingsIn(clip);
  const title = `${found.length} to look at`;
  return found.length > 0 && element("b", { className: `count ${found[0].severity}`, title }, `${found.length}`);
}

export function showClips() {
  const list = element("ul", { role: "listbox", "aria-label": "Clips" });
  const search = element("input", { type: "search", placeholder: "Search", "aria-label": "Search clips" });
  const adder = iconButton("add", "Add a file of clips", addClips);
  fill(find("#clips"), element("header", {}, element("h2", {}, "Clips"), search, adder), list);

  /** @param {string | null} clip @param {string} note */
  function row(clip, note) {
    const label = clip ?? "Bind pose";
    const onclick = () => {
      update({ clip, time: 0, playing: clip !== null, tab: store.tab === "paint" ? "values" : store.tab });
    };
    const properties = { role: "option", "aria-label": label, "aria-selected": clip === store.clip, onclick };
    return element("li", properties, element("span", {}, label), badge(clip), element("small", {}, note));
  }

  let shown = "";
  const show = () => {
    const clips = store.state.scene.clips.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    const wanted = JSON.stringify([clips, store.clip, store.checked]);
    if (wanted === shown) return;
    shown = wanted;
    fill(list, row(null, ""), ...clips.map(({ name, start, end }) => row(name, `${(end - start).toFixed(2)} s`)));
    list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  };
  search.oninput = show;
  watch(["state", "clip", "checked"], show);
}

/** What lies along the scrubber: the check's findings, and the join. */
function marks() {
  const { start, join, end } = timeSpan();
  /** @param {HTMLElement} mark @param {number} time */
  const at = (mark, time) => {
    mark.style.left = `${(100 * (time - start)) / (end - start || 1)}%`;
    return mark;
  };
  const found = findingsIn(store.clip).map((finding) => {
    const [title, className] = [sentence(finding.message), finding.severity];
    return at(
      button("", () => goTo(finding), { className, title, "aria-label": title }),
      finding.time ?? start,
    );
  });
  return [...found, join !== null && at(element("i"), join + 0.5 / FPS)];
}

/** A list that gives the keys back once it has been used. @param {string} label @param {(value: string) => void} change */
function chooser(label, change) {
  const made = element("select", { "aria-label": label, title: label });
  made.onchange = () => {
    change(made.value);
    made.blur();
  };
  return made;
}

export function showTimeline() {
  const play = iconButton("pause", "Play or pause", () => update({ playing: !store.playing }));
  const scrubber = element("input", { type: "range", step: "any", "aria-label": "Time" });
  const [clock, along] = [element("output"), element("div", { id: "marks" })];
  const speed = chooser("Speed", (value) => update({ speed: Number(value) }));
  const next = Object.assign(
    chooser("Play it into another clip", (name) => update({ next: name || null, time: 0 })),
    { className: "next" },
  );
  const live = button("Live", () => update({ baked: false }), { title: "The rods, as a game moves them (L)" });
  const baked = button("Baked", () => update({ baked: true }), { title: "The bake, with what clips in red (L)" });
  scrubber.oninput = () => seek(Number(scrubber.value));
  scrubber.onpointerdown = () => update({ playing: false });
  fill(speed, ...SPEEDS.map((value) => element("option", { value, selected: value === 1 }, `${value}×`)));
  fill(
    find("#timeline"),
    element("div", { id: "track" }, scrubber, along),
    element("footer", {}, play, clock, next, element("div", { className: "switch" }, live, baked), speed),
  );
  watch(["playing"], () => fill(play, icon(store.playing ? "pause" : "play")));
  watch(["baked"], () => {
    [live.ariaPressed, baked.ariaPressed] = [String(!store.baked), String(store.baked)];
  });
  watch(["state", "clip", "next", "checked"], () => {
    const options = ["", ...store.state.scene.clips.map(({ name }) => name)].map((value) =>
      element("option", { value, selected: value === (store.next ?? "") }, value ? `then ${value}` : "alone"),
    );
    fill(next, ...options);
    next.disabled = store.clip === null;
    fill(along, ...marks());
  });
  watch(["state", "clip", "next", "time", "frame", "tab"], () => {
    const { start, end } = timeSpan();
    const [time, isBound] = [store.frame?.time ?? 0, store.clip === null || store.tab === "paint"];
    Object.assign(scrubber, { min: start, max: end, disabled: end === start || isBound, value: store.time });
    const key = Math.round(Math.max(time - start, 0) * FPS);
    clock.value = isBound ? "bind pose" : `${time.toFixed(2)} s · ${key}${store.frame?.loops ? " ↻" : ""}`;
  });
}
