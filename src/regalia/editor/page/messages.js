// What the page has to say: problems with the character, news, and what it is waiting for.

import { ask, STOPPED } from "./api.js";
import { button, element, fill, find, prose } from "./dom.js";
import { resolveCollisions } from "./saving.js";
import { selectNamed, store, update, watch } from "./store.js";

/** Set-up faults take a while to find, so they wait until editing has paused for this many milliseconds. */
const CALM = 600;
/** A capsule may be stuck for one frame; its message stays long enough to be read. */
const LINGER = 2500;

/** @param {string} severity @param {string} message @param {string} remedy @param {(() => void)} [onclick] */
export function entry(severity, message, remedy, onclick) {
  return element(
    "p",
    { className: severity, onclick },
    ...prose(message),
    remedy && element("small", {}, ...prose(remedy)),
  );
}

function showProblems() {
  const [summary, list] = [element("summary"), element("div")];
  const box = element("details", {}, summary, list);
  fill(find("#problems"), box);
  /** @type {Map<string | null, {finding: Finding, until: number}>} */
  const stuck = new Map();
  let [shown, opened, warned, number, timer] = ["", -1, 0, 0, 0];
  const isPointing = () => ["paint", "roles"].includes(store.tab);
  watch(["tab"], () => {
    box.open &&= !isPointing();
  });

  watch(["state"], () => {
    if (number === store.state.scene.number) return;
    number = store.state.scene.number;
    stuck.clear();
    store.losses = [];
    clearTimeout(timer);
    timer = window.setTimeout(async () => update({ findings: await ask("findings").catch(() => []) }), CALM);
  });
  watch(["state", "frame", "findings", "losses"], () => {
    const now = performance.now();
    for (const [name, { until }] of stuck) if (until < now || !store.playing) stuck.delete(name);
    for (const finding of store.frame?.scene === number && !store.baked ? store.frame.stuck : []) {
      if (!stuck.has(finding.attachment)) stuck.set(finding.attachment, { finding, until: now + LINGER });
    }
    const { problem } = store.state;
    const warnings = [...store.state.warnings, ...store.losses];
    const findings = [...store.findings, ...[...stuck.values()].map(({ finding }) => finding)];
    findings.sort((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
    const wanted = JSON.stringify([problem, warnings, findings]);
    if (wanted === shown) return;
    shown = wanted;
    const selected = problem?.keys[0] === "attachment" ? Number(problem.keys[1]) : -1;
    fill(
      list,
      problem && entry("error", problem.message, "The last good version is playing.", () => update({ selected })),
      ...findings.map((each) =>
        entry(each.severity, each.message, each.remedy, () => selectNamed(each.attachment ?? "")),
      ),
      ...warnings.map((warning) => entry("warning", warning, "")),
    );
    box.hidden = !list.children.length;
    const isWrong = Boolean(list.querySelector(".error"));
    summary.className = isWrong ? "error" : "";
    // It covers part of the character, so it opens by itself only once for each version, for an error or a new loss.
    const isNews = (isWrong && opened !== store.state.version) || warnings.length > warned;
    if (isNews && (problem || !isPointing())) [box.open, opened] = [true, store.state.version];
    warned = warnings.length;
    summary.textContent = `${list.children.length} to look at`;
  });
}

function showBanner() {
  let shown = /** @type {unknown[]} */ ([]);
  watch(["state", "picking", "isConnected", "frame"], () => {
    const { picking, state, isConnected, frame } = store;
    const [banner, wanted] = [find("#banner"), [picking, state, isConnected, frame?.isBaking]];
    if (wanted.every((each, index) => each === shown[index])) return;
    shown = wanted;
    if (!isConnected) fill(banner, element("span", {}, ...prose(STOPPED)));
    else if (picking) {
      const cancel = button("Cancel", () => picking.done(null));
      fill(banner, picking.what === "joint" ? "Click a joint." : "Click the skin.", cancel);
    } else if (state.collisions.length) {
      fill(
        banner,
        `${state.file} has changed on disk, in values that you have changed too.`,
        button("Choose", resolveCollisions),
      );
    } else if (state.isInConflict) {
      fill(banner, `${state.file} has changed on disk, and cannot be read.`);
    } else if (frame?.isBaking) {
      const cancel = button("Cancel", () => update({ baked: false }));
      fill(banner, "Baking this clip. The live rods play meanwhile.", cancel);
    } else fill(banner);
  });
}

function showToast() {
  let timer = 0;
  watch(["toast"], () => {
    const { text, isError } = store.toast;
    const toast = Object.assign(find("#toast"), { className: isError ? "error" : "" });
    fill(toast, ...prose(text));
    clearTimeout(timer);
    timer = window.setTimeout(() => fill(toast), Math.min(3000 + 40 * text.length, 15_000));
  });
}

export function showMessages() {
  showProblems();
  showBanner();
  showToast();
}
