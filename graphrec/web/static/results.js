// The middle of the page: a list, an invitation or what went wrong.

import { get, getWithNotes, newestOnly } from "./api.js";
import { searchMusic } from "./desk.js";
import { button, byId, counted, html } from "./dom.js";
import { ofKind } from "./kinds.js";
import { showList } from "./list.js";

const LENGTH = 12;
const ask = newestOnly((show) => show(), (error) => showError(error));
let resting = {};
let actions;

export function connectResults(given) {
  actions = given;
}

export function showResults(view, graph) {
  byId("list").setAttribute("aria-busy", true);
  ask(() => (view.user || view.likes.length || view.country ? list(view) : invitation(view, graph)));
}

export function showError(error) {
  frame("Something is in the way", "No list this time", "",
    html("p", { role: "alert", class: "refusal" }, error.message),
    button("Try again", actions.retry, "action"));
}

async function list(view) {
  const { user, country, level, beta, discover } = view;
  const asked = { user, country, level, like: view.likes.map(({ like }) => like), model: view.offer.name, n: LENGTH };
  const { body: items, notes } = await getWithNotes("api/recommendations", { ...asked, beta, discover });
  const moved = beta > 0 || discover > 0;
  const key = JSON.stringify(asked);
  if (!moved || resting.key !== key) {
    const plain = moved ? await get("api/recommendations", asked) : items;
    resting = { key, ranks: new Map(plain.map(({ id, rank }) => [id, rank])) };
  }
  return () => {
    heading(`${level}s · ${asked.model} model`, `For ${user || "you"}`, summary(items, view));
    byId("notes").replaceChildren(...notes.map((note) => html("li", {}, note)));
    byId("message").hidden = true;
    showList(items, view, moved && resting.ranks);
  };
}

function summary(items, { stored, level, likes }) {
  if (!items.length) return "Nothing is left to recommend: this listener knows all that the graph holds.";
  if (!stored) return likes.length ? `Because you like ${likes.map(({ name }) => name).join(", ")}.` : "From where you listen.";
  const shared = items.filter((item) => ofKind(item, "friend").length).length;
  const lead = shared
    ? `Friends are behind ${shared} of these ${items.length}.`
    : `${counted(items.length, `new ${level}`)}, with no friend behind any.`;
  return `${lead} Open one to see why it is here.`;
}

async function invitation(view, graph) {
  const chips = view.stored
    ? (await get("api/search", { kind: "user", n: 6 })).map(({ id }) => button(id, () => actions.change({ user: id })))
    : (await searchMusic(graph, "", 8)).map((option) => button(option.name, () => actions.addLike(option)));
  const [title, advice] = view.stored
    ? ["Whose list shall we play?", "Search for a listener, or begin with one of these."]
    : ["What do you like?", "Type a few names, or begin with one of these. Nothing is stored."];
  return () => frame("Music, with its reasons", title, advice, html("div", { class: "chips" }, chips));
}

function frame(eyebrow, title, text, ...content) {
  heading(eyebrow, title, text);
  showList([]);
  byId("notes").replaceChildren();
  byId("message").replaceChildren(...content);
  byId("message").hidden = false;
}

function heading(eyebrow, title, text) {
  for (const [id, words] of Object.entries({ eyebrow, title, summary: text })) {
    // A screen reader repeats a status that is written again.
    if (byId(id).textContent !== words) byId(id).textContent = words;
  }
  byId("list").setAttribute("aria-busy", false);
}
