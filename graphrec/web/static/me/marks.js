// What the member loves, hides and knows. A mark that is taken off stays in sight, so that it can be put back.

import { html } from "../dom.js";
import { action, entries, hint, link, music, redraw } from "./parts.js";
import { get, post } from "./server.js";

const GROUPS = {
  loved: { mark: "love", heading: "Loved", off: "Remove", gone: "No longer loved", none: "Love something to get more like it" },
  hidden: { mark: "hide", heading: "Hidden", off: "Show again", gone: "No longer hidden", none: "Hide something to keep it out" },
  known: { heading: "Known", off: "Remove", gone: "No longer known", none: "Say “I know this” of something that is not new to you" },
};
const FIRST_SHOWN = 100; // a file of play counts can bring thousands that were played once
const whole = new Set();
const removed = new Set();
let marks;

export function enter() {
  removed.clear();
}

export async function refresh() {
  const found = await get("me/marks");
  if (removed.size) return;
  marks = found;
  show();
}

function show() {
  for (const [id, group] of Object.entries(GROUPS)) {
    const items = whole.has(id) ? marks[id] : marks[id].slice(0, FIRST_SHOWN);
    const { length } = marks[id];
    redraw(id, [length, items.map((item) => [item, removed.has(keyOf(item) + id)])], () => [
      html("h2", {}, group.heading),
      length ? entries(items.map((item) => row(item, id))) : hint(`Nothing yet. ${group.none}, in `, link("your list", "#list"), "."),
      length > items.length && action(`Show all ${length}`, `Show all ${length} ${id}`, async () => (whole.add(id), show()), "chip more"),
    ]);
  }
}

const keyOf = ({ kind, id }) => `${kind}/${id}`;

// A row takes back only its own mark: the one play of a loved artist may have come from an export.
function set({ kind: level, id }, mark, isOn) {
  if (mark) return post("me/marks", { level, id, mark: isOn ? mark : null });
  return post("me/known", { level, id, known: isOn });
}

function row(item, group) {
  const { mark, off, gone } = GROUPS[group];
  const key = keyOf(item) + group;
  const isOff = removed.has(key);
  const label = isOff ? "Undo" : off;
  async function toggle() {
    await set(item, mark, isOff);
    removed[isOff ? "delete" : "add"](key);
    show();
  }
  return music(item, isOff ? gone : item.kind === "song" ? "Song" : "Artist", action(label, `${label}: ${item.name}`, toggle, "quiet"));
}
