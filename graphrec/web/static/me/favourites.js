// Typing a few artists. A name that nobody here has played is welcome too.

import { combobox } from "../combobox.js";
import { byId, html } from "../dom.js";
import { action, on, redraw, tell } from "./parts.js";
import { get, post } from "./server.js";
import { me } from "./state.js";

const MOST = 50;
const input = byId("favourite");
const chosen = new Map(); // what is sent, and its name

const asTyped = (name) => [name, name];

async function search(text) {
  const typed = text.trim();
  const found = await get("me/search", { q: typed, kind: "artist", n: 6 });
  const options = found.map(({ id, name }) => ({ name, artists: [[`id:${id}`, name]] }));
  if (!typed || found.some(({ name }) => name.toLowerCase() === typed.toLowerCase())) return options;
  // A comma may part two names, or belong to one.
  const parts = typed.split(",").map((part) => part.trim()).filter(Boolean);
  if (parts.length > 1) options.push({ name: parts.join(" + "), detail: `add ${parts.length} artists`, artists: parts.map(asTyped) });
  return [...options, { name: typed, detail: "add as typed", artists: [asTyped(typed)] }];
}

function show() {
  redraw("favourites", [...chosen], (artists) => artists.map(([key, name]) =>
    html("li", {}, action([html("bdi", {}, name), " ×"], `Remove ${name}`, async () => {
      chosen.delete(key);
      input.focus();
      show();
    }))));
}

combobox(input, search, ({ artists }) => {
  for (const artist of artists) chosen.set(...artist);
  input.value = "";
  show();
}, "Type an artist’s name.");

on("save-favourites", "click", async () => {
  if (input.value.includes(",")) {
    input.focus();
    input.dispatchEvent(new Event("input"));
    throw new Error("Is that one artist, or several? Pick from the list.");
  }
  const artists = [...new Set([...chosen.keys(), input.value.trim()])].filter(Boolean);
  if (!artists.length) {
    input.focus();
    throw new Error("Type an artist first.");
  }
  if (artists.length > MOST) throw new Error(`Save at most ${MOST} artists at a time.`);
  const saved = await post("me/favourites", { artists });
  const unknown = saved.filter(({ id }) => !id).map(({ name }) => name);
  tell(unknown.length ? `Saved. New to this server, so they cannot shape your list yet: ${unknown.join(", ")}.` : "Saved.");
  chosen.clear();
  input.value = "";
  show();
  me.overview.has_music = true;
  location.hash = "list";
});
