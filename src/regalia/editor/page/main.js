import { accept, ask } from "./api.js";
import { showBar } from "./bar.js";
import { fill, find } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { showList } from "./list.js";
import { showMessages } from "./messages.js";
import { showCheck } from "./panel/check.js";
import { showPaint } from "./panel/paint.js";
import { showPanel } from "./panel/panel.js";
import { showRoles } from "./panel/roles.js";
import { showTabs } from "./panel/tabs.js";
import { streamPoses } from "./poses.js";
import { store, update, watch } from "./store.js";
import { showClips, showTimeline } from "./timeline.js";
import { showViewport } from "./viewport/viewport.js";

const [schema, state] = await Promise.all([ask("schema"), ask("state")]);
const names = /** @type {State} */ (state).scene.clips.map((clip) => clip.name);
const gaits = names.filter((name) => /^(run|walk)/i.test(name)).sort((a, b) => a.length - b.length);
const { guides, ...view } = JSON.parse(sessionStorage.getItem(location.pathname) ?? "{}");
update({ schema, clip: gaits[0] ?? names[0] ?? null, ...view, guides: new Set(guides ?? store.guides) });
accept(state);

watch(["clip", "selected", "guides"], () => {
  const { clip, selected } = store;
  sessionStorage.setItem(location.pathname, JSON.stringify({ clip, selected, guides: [...store.guides] }));
});
const panels = [showTabs, showPanel, showPaint, showRoles, showCheck];
for (const show of [showBar, showList, showClips, showTimeline, ...panels, showMessages, listenToKeys, streamPoses]) {
  show();
}
try {
  showViewport();
} catch (error) {
  fill(find("#tools"), `The character cannot be drawn, which needs WebGL 2: ${error}`);
}
