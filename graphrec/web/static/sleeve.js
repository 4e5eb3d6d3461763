// A record sleeve for music that has no picture. The same id always gets the same one.

import { svg } from "./dom.js";

const INKS = ["#1d1b22", "#e8613c", "#f0b848", "#2b7f7a", "#ecdfc6", "#44508f", "#e9a9a0", "#8fb5a0"];
const DARK = [0, 3, 5, 1];
const LIGHT = [2, 4, 6, 7];
const MOTIFS = [
  ["M0 40A40 40 0 0 1 40 0V40Z", "M20 40A20 20 0 0 1 40 20V40Z"],
  ["M20 5a15 15 0 1 0 .01 0Z", "M20 15a5 5 0 1 0 .01 0Z"],
  ["M0 20A20 20 0 0 1 40 20Z", "M0 40A20 20 0 0 1 40 40Z"],
  ["M0 40L40 0V40Z", "M13 6a7 7 0 1 0 .01 0Z"],
  ["M5 40V18h8V40ZM27 40V25h8V40Z", "M16 40V7h8V40Z"],
  ["M0 0A20 20 0 0 1 0 40Z", "M40 0A20 20 0 0 0 40 40Z"],
  ["M4 40V22a16 16 0 0 1 32 0V40Z", "M13 40V23a7 7 0 0 1 14 0V40Z"],
];

export function sleeve(id) {
  let seed = 7;
  for (const letter of id) seed = Math.imul(seed ^ letter.codePointAt(0), 0x9e3779b1) >>> 0;
  const next = (count) => {
    seed = Math.imul(seed ^ (seed >>> 15), 0x85ebca6b) >>> 0;
    return (seed >>> 8) % count;
  };
  const [grounds, figures] = next(2) ? [DARK, LIGHT] : [LIGHT, DARK];
  const ground = next(4);
  const inks = [figures[next(4)], grounds[(ground + 1 + next(3)) % 4]];
  return svg("svg", { class: "sleeve", viewBox: "0 0 40 40", "aria-hidden": true },
    svg("rect", { width: 40, height: 40, fill: INKS[grounds[ground]] }),
    svg("g", { transform: `rotate(${90 * next(4)} 20 20)` },
      MOTIFS[next(MOTIFS.length)].map((d, at) => svg("path", { d, fill: INKS[inks[at]] }))));
}
