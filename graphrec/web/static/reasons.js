// An opened item: the paths that lead to it from the listener, and music like it.

import { get } from "./api.js";
import { html, svg } from "./dom.js";
import { KINDS, total } from "./kinds.js";

const MOST_PATHS = 6;
const LANE = 34;

export function showDetails(panel, item, view) {
  if (!panel.children.length) panel.append(html("div"), view.withoutSimilar ? "" : similarTo(item, view.level));
  panel.firstChild.replaceWith(paths(item, view));
}

function paths(item, view) {
  const sum = total(item.because);
  const reasons = [...item.because];
  const rest = reasons.length > MOST_PATHS ? reasons.splice(MOST_PATHS - 1) : [];
  if (rest.length) reasons.push({ kind: "rest", name: `${rest.length} more`, contribution: total(rest) });
  const share = (reason) => (sum ? reason.contribution / sum : 0);

  const height = reasons.length * LANE;
  const edges = (from, to) => svg("svg",
    { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", height, "aria-hidden": true },
    reasons.map((reason, at) => {
      const lane = (at + 0.5) * LANE;
      const d = `M${from} ${height / 2}C50 ${height / 2} 50 ${lane} ${to} ${lane}`;
      return svg("path", { class: reason.kind, d, "stroke-width": 1 + 7 * share(reason) });
    }));
  const end = (name) => html("span", { class: "end" }, html("bdi", {}, name));
  return html("div", { class: "paths", role: "group", "aria-label": `Why ${item.name}`, "--lane": `${LANE}px` },
    end(view.user || "You"),
    edges(0, 100),
    html("ul", {}, reasons.map((reason) =>
      html("li", { class: reason.kind, title: reason.name },
        reason.id && html("small", {}, KINDS[reason.kind].link),
        html("bdi", {}, reason.name),
        reason.contribution && html("b", {}, share(reason) < 0.005 ? "<1%" : `${Math.round(100 * share(reason))}%`)))),
    edges(100, 0),
    end(item.name));
}

function similarTo({ id }, kind) {
  const line = html("p", { class: "similar" });
  get("api/similar", { kind, id, n: 4 }).then(
    (found) => found.length && line.append(html("b", {}, "Similar "), found.map(({ name }) => name).join(" · ")),
    () => line.remove(), // no built model compares items
  );
  return line;
}
