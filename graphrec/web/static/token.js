// The operator's token: asked for once, and kept until the tab closes.

import { html } from "./dom.js";

const KEY = "graphrec-token";
let asking = null;

export const storedToken = () => sessionStorage.getItem(KEY);

export function askForToken(refused) {
  asking ??= new Promise((resolve) => {
    const input = html("input", { id: "token", type: "password", required: "", pattern: " *[!-~]+ *" });
    const onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, input.value.trim());
      dialog.remove();
      asking = null;
      resolve();
    };
    const aside = html("p", { hidden: "" }, "Were you invited here? ", html("a", { href: "me" }, "Go to your own page"), ".");
    fetch("api/me").then(({ status }) => (aside.hidden = status === 404), () => {});
    const form = html("form", { onsubmit },
      html("h2", { id: "token-title" }, "This server needs its token"),
      refused
        ? html("p", { role: "alert", class: "refusal" }, "That token was refused.")
        : html("p", {}, "It is the GRAPHREC_TOKEN that the server was started with."),
      html("div", { class: "field" }, html("label", { for: "token" }, "Token"), input),
      html("button", { class: "action" }, "Continue"),
      aside);
    // Nothing works without the token, so Escape does not dismiss the question.
    const onclose = () => dialog.isConnected && dialog.showModal();
    const dialog = html("dialog", { "aria-labelledby": "token-title", onclose }, form);
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
