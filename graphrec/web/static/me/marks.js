// What the member loves and hides. A mark that is taken off stays in sight, so that it can be put back.

import { html } from "../dom.js";
import { action, entries, hint, link, music, redraw } from "./parts.js";
import { get, post } from "./server.js";

const GROUPS = {
  loved: { mark: "love", heading: "Loved", off: "Remove", gone: "No longer loved", none: "Love something to get more like it" },
  hidden: { mark: "hide", heading: "Hidden", off: "Show again", gone: "No longer hidden", none: "Hide something to keep it out" },
};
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
    const items = marks[id];
    redraw(id, items.map((item) => [item, removed.has(keyOf(item))]), () => [
      html("h2", {}, group.heading),
      items.length ? entries(items.map((item) => row(item, group))) : hint(`Nothing yet. ${group.none}, in `, link("your list", "#list"), "."),
    ]);
  }
}

const keyOf = ({ kind, id }) => `${kind}/${id}`;

function row(item, { mark, off, gone }) {
  const isOff = removed.has(keyOf(item));
  const label = isOff ? "Undo" : off;
  async function toggle() {
    await post("me/marks", { level: item.kind, id: item.id, mark: isOff ? mark : null });
    removed[isOff ? "delete" : "add"](keyOf(item));
    show();
  }
  return music(item, isOff ? gone : item.kind === "song" ? "Song" : "Artist", action(label, `${label}: ${item.name}`, toggle, "quiet"));
}
