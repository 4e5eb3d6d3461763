// Uploading a history, and answering what the server cannot tell from the file.

import { byId, html } from "../dom.js";
import { title } from "../list.js";
import { action, entry, link, on, redraw } from "./parts.js";
import { isPlain, upload } from "./server.js";

const LARGEST = 256 * 2 ** 20;
const form = byId("upload-form");
// For each option, how the server's message names it, and what to ask.
const QUESTIONS = {
  date_order: [/date_order/, "Its dates can be read in two ways. Which is right?"],
  encoding: [/encoding/, "Some of its letters could not be read. Which alphabet is it in?"],
  counts: [/counts (add|replace)/, "Its play counts differ from those you already have here. Are they more plays, or new totals?"],
  timezone: [/timezone/, "Its times name no time zone. Where were you listening?"],
};
const sent = new Map(); // each upload's file and options, to send again with an answer

const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
byId("timezone").append(...[...new Set([here, "UTC", ...Intl.supportedValuesOf("timeZone")])]
  .map((zone) => new Option(zone.replaceAll("_", " "), zone)));

async function send(file, options) {
  if (file.size > LARGEST) throw new Error("That file is over 256 MB. Unpack it, and upload only the listening history.");
  if (!file.size) throw new Error("That file is empty.");
  const progress = byId("progress");
  Object.assign(progress, { hidden: false, value: 0 });
  try {
    const { id } = await upload(file, options, ({ loaded, total }) => (progress.value = loaded / total));
    sent.set(id, { file, options });
  } finally {
    progress.hidden = true;
  }
  form.dispatchEvent(new Event("sources", { bubbles: true }));
}

// They come newest first. A failure is old news once the file has been sent again.
export function showUploads(uploads) {
  const current = uploads.filter((one) => one.state !== "failed" || one === uploads.find(({ name }) => name === one.name));
  redraw("uploads", current, () => current.map(row));
}

function row({ id, name, state, message }) {
  const line = (words, ...controls) => entry(null, title({ name }), words, ...controls);
  if (state === "waiting") return line("Uploaded, and being read. You can leave this page.");
  if (state === "loaded") return line(`Done. ${isPlain(message) ? message : ""}`, link("See my list", "#list", "chip"));
  const option = Object.keys(QUESTIONS).find((key) => QUESTIONS[key][0].test(message));
  if (!option) return line(`Nothing was added. ${isPlain(message) ? message : "It could not be read."} Check that it is the file with your listening history.`);
  const question = `Nothing was added yet. ${QUESTIONS[option][1]}`;
  if (!sent.has(id)) return line(`${question} Upload it again, with the answer under “How to read it”.`);
  const { file, options } = sent.get(id);
  const answers = [...form.elements[option].options].filter(({ value }) => value);
  const select = html("select", { "aria-label": QUESTIONS[option][1] }, answers.map(({ text, value }) => new Option(text, value)));
  return line(question, select, action("Try with this", `Try with this: ${name}`, () => send(file, { ...options, [option]: select.value }), "action"));
}

on("upload-form", "submit", async () => {
  await send(byId("file").files[0], Object.fromEntries(new FormData(form)));
  form.reset();
});
