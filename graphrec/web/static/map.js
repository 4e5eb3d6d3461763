// The world in dots, with the countries that have listeners and one listener's places.

import { counted, svg } from "./dom.js";

// One unit is a degree, and the Pacific's empty edges are cut off.
const x = (longitude) => (longitude < -170 ? longitude + 360 : longitude);
const y = (latitude) => -latitude * 1.2;

export function worldMap(land, regions, pick) {
  const countries = regions.filter(({ level, latitude }) => level === "country" && latitude !== null);
  const most = Math.max(...countries.map(({ listeners }) => listeners));
  const marks = countries.map(({ id, name, listeners, latitude, longitude }) =>
    svg("circle", { class: "country", cx: x(longitude), cy: y(latitude), r: 2.5 + 3.5 * Math.sqrt(listeners / most), onclick: () => pick(id) },
      svg("title", {}, `${name}: ${counted(listeners, "listener")}`)));
  const pins = svg("g", { class: "pins" });
  const [top, bottom] = [y(land.north + land.step), y(land.north - land.step * land.rows.length)];
  const element = svg("svg", { viewBox: `-172 ${top} 364 ${bottom - top}`, role: "img", "aria-labelledby": "places-title" },
    ["1", "2", "3"].map((shade) => svg("path", { class: `land shade-${shade}`, d: dots(land, shade) })),
    marks, pins);

  return {
    element,
    select(region) {
      const country = region.split("/")[0];
      marks.forEach((mark, at) => mark.classList.toggle("chosen", countries[at].id === country));
    },
    pin(places) {
      pins.replaceChildren(...places.flatMap(({ latitude, longitude, share }, order) => {
        const at = { cx: x(longitude), cy: y(latitude) };
        const halo = order ? [] : [svg("circle", { ...at, class: "halo", r: 12 })];
        return [...halo, svg("circle", { ...at, r: 2.5 + 2 * share })];
      }));
    },
  };
}

function dots({ north, step, rows }, shade) {
  const dot = (row, column) => `M${x((column + 0.5) * step - 180)} ${y(north - row * step).toFixed(1)}h0`;
  return rows.flatMap((cells, row) => [...cells].map((cell, column) => (cell === shade ? dot(row, column) : ""))).join("");
}
