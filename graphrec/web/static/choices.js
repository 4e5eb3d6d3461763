// What the visitor chose. It is kept in the address, so a view can be reloaded or bookmarked.

const TEXTS = ["user", "country", "level", "model"];
const AMOUNTS = { beta: 0.95, discover: 1 };
let saving;

export function readChoices() {
  const given = new URLSearchParams(location.hash.slice(1));
  const names = given.getAll("name");
  const likes = given.getAll("like").map((like, at) => ({ like, name: names[at] ?? like }));
  const choices = { likes, mode: likes.length || given.has("country") ? "newcomer" : "listener" };
  for (const key of TEXTS) choices[key] = given.get(key) ?? "";
  for (const [key, most] of Object.entries(AMOUNTS)) {
    choices[key] = Math.min(Math.max(Number(given.get(key)) || 0, 0), most);
  }
  return choices;
}

export function saveChoices(choices) {
  const unused = choices.mode === "newcomer" ? { user: "" } : { country: "", likes: [] };
  const kept = { ...choices, ...unused };
  const saved = new URLSearchParams();
  for (const key of [...TEXTS, ...Object.keys(AMOUNTS)]) if (kept[key]) saved.set(key, kept[key]);
  for (const { like, name } of kept.likes) {
    saved.append("like", like);
    saved.append("name", name);
  }
  // Browsers limit how often the address may change.
  const before = location.hash;
  clearTimeout(saving);
  saving = setTimeout(() => location.hash === before && history.replaceState(null, "", `#${saved}`), 300);
}

// The choices that this graph can serve: a level it has, a built model, and what that model takes.
export function settled(choices, graph) {
  const level = Object.hasOwn(graph.models, choices.level) ? choices.level : Object.keys(graph.models)[0];
  const offers = graph.models[level];
  const offer = offers.find(({ name }) => name === choices.model) ?? offers[0];
  const stored = choices.mode === "listener";
  return {
    level,
    offers,
    offer,
    stored,
    user: stored ? choices.user : "",
    likes: stored ? [] : choices.likes,
    country: !stored && offer.takes_place ? choices.country : "",
    beta: stored && offer.takes_beta ? choices.beta : 0,
    discover: choices.discover,
  };
}
