// Requests, friends, blends, what is new to friends, and people to ask.

import { withQuery } from "../api.js";
import { byId, html, listed } from "../dom.js";
import { title } from "../list.js";
import { action, confirmed, entries, entry, hint, link, music, on, redraw, tell } from "./parts.js";
import { get, post } from "./server.js";
import { me } from "./state.js";

const FINDS = 6;
const ticked = new Set();

const avatar = (name) => html("span", { class: "avatar", "aria-hidden": true }, [...name][0].toUpperCase());
const person = (name, ...rest) => entry(avatar(name), title({ name }), ...rest);

export async function refresh() {
  const [{ friends, incoming, outgoing, suggestions }, finds] =
    await Promise.all([get("me/friends"), get("me/friends/lately", { n: FINDS })]);
  redraw("incoming", incoming, () => incoming.length && [html("h2", {}, "Waiting for your answer"), entries(incoming.map(request))]);
  redraw("circle", friends, showCircle);
  redraw("outgoing", outgoing, () => outgoing.length && entries(outgoing.map((name) =>
    person(name, "You have asked, and are waiting.", action("Withdraw", `Withdraw your request to ${name}`, () => remove(name, "Request withdrawn."))))));
  redraw("finds", [finds, friends.length], () => friends.length && [
    html("h2", {}, "New in your friends' histories"),
    finds.length ? entries(finds.map(find)) : hint("Nothing yet. Artists appear here with a friend's first listen on record."),
  ]);
  redraw("suggestions", [suggestions, me.account.sharing], () => [
    html("h2", {}, "People you may get on with"),
    suggestions.length ? entries(suggestions.map(suggestion)) : hint("Nobody to suggest yet. Only people who share with everyone here are suggested, so ask the others by name."),
    me.account.sharing !== "everyone" && hint("To be suggested to others yourself, share with everyone in ", link("Settings", "#settings"), "."),
  ]);
}

const request = (name) => person(name, "Would like to be your friend.",
  action("Accept", `Accept ${name}`, () => befriend(name), "action"),
  action("Decline", `Decline ${name}`, () => remove(name, "Request declined.")));

const find = ({ id, name, friend, when, known }) =>
  music({ id, name }, `${friend}, ${when || "over a month ago"}${known ? " · known to you" : ""}`);

function suggestion({ name, shared, mutual_friends: mutual }) {
  const words = [shared.length && `You both play ${listed(shared.slice(0, 3))}.`, mutual.length && `A friend of ${listed(mutual)}.`];
  return person(name, words.filter(Boolean).join(" ") || "Shares with everyone here.", action("Ask", `Ask ${name}`, () => befriend(name)));
}

function showCircle(friends) {
  const heading = html("h2", {}, "Your friends");
  if (!friends.length) return [heading, hint("None yet. Ask somebody by name below, or tell them yours.")];
  const sharing = friends.filter(({ shares }) => shares).map(({ name }) => name);
  async function blend() {
    const chosen = sharing.filter((name) => ticked.has(name));
    if (!chosen.length) throw new Error("First tick the friends to blend with.");
    location.hash = withQuery("list", { with: chosen });
  }
  const tick = (name) => html("label", { class: "tick" },
    html("input", {
      type: "checkbox", "aria-label": `Blend with ${name}`, ...(ticked.has(name) && { checked: "" }),
      onchange: ({ target }) => ticked[target.checked ? "add" : "delete"](name),
    }), "Blend");
  return [
    heading,
    entries(friends.map(({ name, shares }) => person(name, !shares && "Keeps their music private.",
      shares && tick(name), action("Remove", `Remove ${name}`, () => unfriend(name), "quiet")))),
    sharing.length && html("div", { class: "buttons" },
      action("Make a blend", "Make a blend", blend, "action"), hint("One list for you and the friends you tick.")),
  ];
}

async function befriend(name) {
  const { friends } = await post("me/friends", { name });
  tell(friends ? `You and ${name} are now friends.` : `Asked. If ${name} is a member, they will see it under Friends.`);
  await refresh();
}

async function remove(name, told) {
  await post("me/friends/remove", { name });
  tell(told);
  await refresh();
}

async function unfriend(name) {
  const text = "You will stop seeing each other’s music as friends. To be friends again, you must both agree.";
  if (await confirmed(`End your friendship with ${name}?`, text, "End friendship")) await remove(name, `You and ${name} are no longer friends.`);
}

on("ask-form", "submit", async ({ target }) => {
  await befriend(byId("ask-name").value.trim());
  target.reset();
});
