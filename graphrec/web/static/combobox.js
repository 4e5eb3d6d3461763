// A search box with suggestions, after the ARIA combobox pattern.

import { newestOnly } from "./api.js";
import { html } from "./dom.js";

// `search(text)` gives options: {name, detail}. `pick` gets the one that was chosen.
export function combobox(input, search, pick, whyNone = "Nothing has a name like that.") {
  const list = html("ul", { id: `${input.id}-options`, role: "listbox", "aria-label": "Matches", tabindex: -1 });
  const attributes = {
    role: "combobox", autocomplete: "off", autocapitalize: "none", spellcheck: "false",
    "aria-autocomplete": "list", "aria-controls": list.id,
  };
  for (const [name, value] of Object.entries(attributes)) input.setAttribute(name, value);
  input.after(list);

  let options = [];
  let active = 0;
  let searching = false;
  let entered = false; // Enter came before the matches did

  const ask = newestOnly(
    (found) => show(found, whyNone),
    (error) => show([], error.message),
  );

  function suggest(text) {
    [searching, entered] = [true, false];
    ask(() => search(text));
  }

  function show(found, whyEmpty) {
    if (!searching) return;
    [options, searching] = [found, false];
    if (entered && found.length) return choose(0);
    list.replaceChildren(...found.map(({ name, detail }, at) =>
      html("li", { id: `${list.id}-${at}`, role: "option", onclick: () => choose(at) },
        html("bdi", {}, name), detail && html("small", {}, detail))));
    if (!found.length) list.append(html("li", { role: "option", "aria-disabled": true }, whyEmpty));
    list.hidden = false;
    input.setAttribute("aria-expanded", true);
    activate(0);
  }

  function activate(at) {
    active = at;
    [...list.children].forEach((row, place) => row.setAttribute("aria-selected", place === at && at < options.length));
    input.setAttribute("aria-activedescendant", list.children[at].id);
  }

  function close() {
    [list.hidden, searching] = [true, false];
    input.setAttribute("aria-expanded", false);
    input.removeAttribute("aria-activedescendant");
  }

  function choose(at) {
    close();
    pick(options[at]);
  }

  input.addEventListener("input", () => suggest(input.value));
  input.addEventListener("click", () => list.hidden && (input.select(), suggest("")));
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the input keeps the focus
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) {
      event.preventDefault();
      if (list.hidden) suggest(input.value);
      else if (options.length) {
        searching = false; // later matches would replace the one being chosen
        activate((active + step + options.length) % options.length);
      }
    } else if (event.key === "Enter") {
      if (list.hidden && !searching && input.value) suggest(input.value);
      if (searching) entered = true;
      else if (!list.hidden && options.length) choose(active);
    } else if (event.key === "Escape") close();
  });
  close();
}
