// Sharing, devices, and leaving.

import { newestOnly } from "../api.js";
import { byId } from "../dom.js";
import { showGate, showSignedOut } from "./gate.js";
import { confirmed, copyable, hint, on, redraw, tell, tellFailure } from "./parts.js";
import { get, post } from "./server.js";
import { me } from "./state.js";

const AUDIENCES = { friends: "your friends", everyone: "everyone here", nobody: "nobody" };
let saving = false;

const save = newestOnly(({ sharing }) => {
  showSharing(sharing);
  tell(`Saved. You share with ${AUDIENCES[sharing]}.`);
}, (error) => {
  showSharing(me.account.sharing);
  tellFailure(error);
});

function showSharing(sharing) {
  [me.account.sharing, saving] = [sharing, false];
  for (const radio of byId("sharing").elements) radio.checked = radio.value === sharing;
}

export const enter = () => saving || showSharing(me.account.sharing);

// Another device may have changed it.
export async function refresh() {
  const known = me.account.sharing;
  const { sharing } = await get("me");
  if (!saving && known === me.account.sharing) showSharing(sharing);
}

byId("sharing").addEventListener("change", ({ target }) => {
  saving = true;
  save(() => post("me/settings", { sharing: target.value }));
});

on("make-link", "click", async () => {
  const { url } = await post("me/invitation");
  redraw("device-link", url, () => [
    copyable("invitation", "Link for another device", url),
    hint("It works once, within a week. Whoever opens it is signed in as you."),
  ]);
  byId("invitation").focus();
});

for (const [id, where, query] of [["sign-out", "of this browser", ""], ["sign-out-all", "on all your devices", "?everywhere=true"]]) {
  on(id, "click", async () => {
    if (!(await confirmed(`Sign out ${where}?`, "You will need a new link to come back. Your music stays, and your players go on sending listens.", "Sign out"))) return;
    await post(`me/sign-out${query}`);
    showSignedOut("You are signed out");
  });
}

on("leave", "click", async () => {
  const text = "Your listens, loves, friendships and playlists are removed from this server, and your players stop working with it. This cannot be undone.";
  if (!(await confirmed("Delete you and all your data?", text, "Delete me for good", "delete me"))) return;
  await post("me/leave", { confirm: "delete me" });
  showGate("You have been deleted", "Nobody here can see you or your music any more. To come back one day, ask for a new invitation.", false);
});
