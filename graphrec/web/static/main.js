// Ties the choices to the controls, the list and the map.

import { get } from "./api.js";
import { readChoices, saveChoices, settled } from "./choices.js";
import { connectDesk, showDesk } from "./desk.js";
import { drawPlaces, showPlaces } from "./places.js";
import { connectResults, showError, showResults } from "./results.js";

let choices = readChoices();
let graph, revision;
let regions = [];

function change(changes) {
  choices = { ...choices, ...changes };
  saveChoices(choices);
  show();
}

function addLike(added) {
  change({ likes: [...choices.likes.filter(({ like }) => like !== added.like), added] });
}

function show() {
  if (!graph) return;
  const view = settled(choices, graph);
  showDesk(view, graph, regions);
  showResults(view, graph);
  showPlaces(view);
}

async function start() {
  try {
    ({ revision } = await get("api/health"));
    const found = await get("api/graph");
    if (!Object.keys(found.models).length) throw new Error("The graph holds no listens yet. Add some with graphrec load.");
    const [land, places] = found.locations ? await Promise.all([get("land.json"), get("api/regions")]) : [null, []];
    [graph, regions] = [found, places];
    drawPlaces(land, regions);
    show();
  } catch (error) {
    if (error.cause === 401) location.replace("me"); // it serves members alone
    else showError(error);
  }
}

connectDesk(change, addLike);
connectResults({ change, addLike, retry: start });
addEventListener("hashchange", () => change(readChoices()));
// Coming back from the terminal is when a load or a build may have happened.
addEventListener("focus", () => graph && get("api/health").then((now) => now.revision === revision || start(), showError));
start();
