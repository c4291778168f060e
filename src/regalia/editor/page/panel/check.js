// What the check has found, worst first.

import { button, element, fill, find } from "../dom.js";
import { cancel, check } from "../jobs.js";
import { entry } from "../messages.js";
import { selectNamed, store, update, watch } from "../store.js";

/** @type {Finding | null} */
let current = null;

/** Show a finding's moment in the bake. A pop is played instead, from the clip before it. @param {Finding} finding */
export function goTo(finding) {
  const { kind, clip, part, time } = finding;
  const isKnown = store.state.scene.clips.some(({ name }) => name === clip);
  current = finding;
  selectNamed(finding.attachment ?? "");
  const moment =
    kind === "pop"
      ? { clip: part, next: clip, time: 0, playing: true }
      : { clip: isKnown ? clip : null, next: null, time: time ?? 0, playing: isKnown && time === null };
  // An overlap is that of a rod, which only live motion has.
  update({ ...moment, baked: kind !== "overlap", tab: "check" });
  show();
}

/** @param {Finding[]} findings */
function verdict(findings) {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const counts = { error: errors, warning: findings.length - errors };
  const words = Object.entries(counts).flatMap(([noun, n]) => (n ? [`${n} ${noun}${n > 1 ? "s" : ""}`] : []));
  return `${errors ? "Failed" : "Passed"}${words.length ? `: ${words.join(", ")}` : ""}.`;
}

/** @param {Finding} finding */
function item(finding) {
  const made = entry(`finding ${finding.severity}`, finding.message, finding.remedy, () => goTo(finding));
  Object.assign(made, { role: "button", tabIndex: 0, ariaCurrent: String(finding === current) });
  made.onkeydown = ({ key }) => key === "Enter" && goTo(finding);
  return made;
}

const progress = element("progress", { "aria-label": "Checking" });

function show() {
  const { checked, checking, state } = store;
  const { length } = state.scene.clips;
  const idle = checked ? verdict(checked.findings) : `${length} clip${length === 1 ? "" : "s"}, not yet checked.`;
  const head = checking
    ? [progress, button("Cancel", () => cancel("check"))]
    : [element("strong", {}, idle), button(checked ? "Check again" : "Check all clips", check)];
  const isStale = checked && checked.scene !== state.scene.number;
  fill(
    find("#check"),
    element("header", {}, ...head),
    isStale && element("p", { className: "note" }, "The character has changed since this check."),
    ...(checked?.findings.map(item) ?? []),
  );
}

export function showCheck() {
  watch(["state", "checked"], show);
  watch(["checking"], () => {
    progress.value = store.checking ? store.checking.done / store.checking.total : 0;
    // A button that is replaced between a press and its release would lose the click.
    if (progress.isConnected !== Boolean(store.checking)) show();
  });
}
