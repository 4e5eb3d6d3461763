// A slider, with its track filled up to the thumb.

import { byId } from "./dom.js";

export function showFader(id, value, reading) {
  const input = byId(id);
  input.value = value;
  input.style.setProperty("--filled", value / input.max);
  byId(`${id}-reading`).textContent = reading;
}
