// Asking the server.

import { askForToken, storedToken } from "./token.js";

export function withQuery(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  return query.size ? `${path}?${query}` : path;
}

export const notesOf = (response) => JSON.parse(response.headers.get("Graphrec-Notes") ?? "[]");

export async function request(path, parameters) {
  const url = withQuery(path, parameters);
  for (;;) {
    const token = storedToken();
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(url, { headers }).catch(() => {
      throw new Error("The server does not answer. Is graphrec serve still running?");
    });
    // Only a server that has a token asks for one.
    if (response.status !== 401 || !(await response.clone().text()).includes("Bearer")) return { response, url };
    await askForToken(Boolean(token));
  }
}

export async function getWithNotes(path, parameters) {
  const { response } = await request(path, parameters);
  const body = await response.json().catch(() => null);
  if (!response.ok || !body) {
    throw new Error(body?.detail ?? `The server answered with status ${response.status}.`, { cause: response.status });
  }
  return { body, notes: notesOf(response) };
}

export const get = async (path, parameters) => (await getWithNotes(path, parameters)).body;

// Runs one job at a time. A job that was overtaken is never shown, and of those that waited only
// the newest runs, so a dragged slider neither floods the server nor ends on a stale list.
export function newestOnly(show, fail) {
  let newest = null;
  let running = false;
  return async (job) => {
    newest = job;
    if (running) return;
    running = true;
    let started, outcome;
    do {
      started = newest;
      outcome = await started().then(
        (value) => () => show(value),
        (error) => () => fail(error),
      );
    } while (started !== newest);
    running = false;
    outcome();
  };
}
