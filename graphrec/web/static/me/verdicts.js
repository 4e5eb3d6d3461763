// Love, hide and "I know this" on a row. The row stays where it is, and offers to undo.

import { html, svg } from "../dom.js";
import { action } from "./parts.js";
import { post } from "./server.js";

const VERDICTS = {
  love: {
    label: "Love", done: "Loved", path: "me/marks", given: { mark: "love" }, undone: { mark: null },
    icon: "M8 13.5C1 9 1 3 5 3c1.5 0 2.5 1 3 2c.5-1 1.5-2 3-2c4 0 4 6-3 10.5Z",
  },
  hide: {
    label: "Hide", done: "Hidden", path: "me/marks", given: { mark: "hide" }, undone: { mark: null },
    icon: "M4 4l8 8M12 4l-8 8",
  },
  know: {
    label: "I know this", done: "Marked as known", path: "me/known", given: { known: true }, undone: { known: false },
    icon: "M3 8.5l3.5 3.5L13 4.5",
  },
};

const icon = (d) => svg("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d }));

export const hasVerdict = (row) => Boolean(row.dataset.verdict);

export function addVerdicts(row, { id, name }, level) {
  if (row.querySelector(".verdicts")) return;
  const place = html("div", { class: "verdicts" });

  function control(key, label, fullName, change, next) {
    const element = action(label, fullName, async () => {
      row.dataset.verdict = "asked"; // holds the row while the server answers
      try {
        await post(VERDICTS[key].path, { level, id, ...change });
      } catch (error) {
        row.dataset.verdict = next ? "" : key;
        throw error;
      }
      const focused = place.contains(document.activeElement);
      show(next);
      if (focused) place.querySelector(`[value=${key}]`).focus({ preventScroll: true });
    }, "quiet");
    element.value = key;
    return element;
  }

  function show(chosen) {
    row.dataset.verdict = chosen;
    const { done, undone, icon: shape } = VERDICTS[chosen] ?? {};
    place.replaceChildren(...(chosen
      ? [html("span", {}, icon(shape), done), control(chosen, "Undo", `Undo. ${done}: ${name}`, undone, "")]
      : Object.entries(VERDICTS).map(([key, verdict]) =>
        control(key, [icon(verdict.icon), verdict.label], `${verdict.label}: ${name}`, verdict.given, key))));
  }
  show("");
  row.firstChild.after(place);
}
