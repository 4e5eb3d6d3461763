// The screens before and after a session: signing in by a link, and why that did not work.

import { button, byId } from "../dom.js";
import { tell } from "./parts.js";
import { get, post } from "./server.js";

const NEW_LINK = "Ask whoever invited you for a new link. If you are signed in on another device, you can make one there, under Settings.";

export const codeIn = (address) => new URLSearchParams(address.split("#")[1]).get("code");

export function showGate(title, text, takesLink = true, ...buttons) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const secret of ["player-token", "device-link"]) byId(secret).replaceChildren();
  [byId("app").hidden, byId("gate").hidden, byId("gate-form").hidden] = [true, false, !takesLink];
  byId("gate-title").textContent = title;
  byId("gate-text").textContent = text;
  byId("gate-buttons").replaceChildren(...buttons);
  byId("gate-title").focus();
  document.title = "graphrec";
}

export const showSignedOut = (title) => showGate(title, `This place has no passwords: a link signs you in. ${NEW_LINK}`);

// The number of the answer that is chosen, or 0 after `seconds`.
const choose = (title, text, answers, seconds) => new Promise((resolve) => {
  showGate(title, text, false, ...answers.map((label, at) => button(label, () => resolve(at), at ? "chip" : "action")));
  if (seconds) setTimeout(resolve, seconds * 1000, 0);
});

// The member's account, or null once the gate says why there is none.
export async function signIn() {
  const code = codeIn(location.hash);
  if (code !== null) history.replaceState(null, "", location.pathname);
  for (;;) {
    try {
      return await enter(code);
    } catch (error) {
      if (error.cause === 404) return showGate("This server takes no members", "It is only for looking at. Ask whoever runs it.", false);
      if (error.cause === 429) await choose("Too many tries", "Wait a minute, and try again.", ["Try again"]);
      else await choose("The server is not answering", "This page will keep trying.", ["Try now"], 5);
    }
  }
}

async function enter(code) {
  const present = await get("me").catch((error) => (error.cause === 401 ? null : Promise.reject(error)));
  if (code === null) return present ?? showSignedOut("You are not signed in");
  const stay = present && `Continue as ${present.user}`;
  if (present) {
    const text = "If this link is for somebody else, using it signs you out of this browser.";
    if (!(await choose(`You are already signed in as ${present.user}`, text, [stay, "Use the link instead"]))) return present;
  }
  try {
    return await post("join", { code });
  } catch (error) {
    if (error.cause !== 403 && error.cause !== 422) throw error;
    const refusal = ["This link no longer works", `A link works once, and for a week. ${NEW_LINK}`];
    return present ? choose(...refusal, [stay]).then(() => present) : showGate(...refusal);
  }
}

byId("gate-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const code = codeIn(byId("gate-link").value.trim());
  if (code) location.hash = new URLSearchParams({ code });
  else tell("That is not an invitation link. Copy the whole of it, and paste it again.", "failed");
});
