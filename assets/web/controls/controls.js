// The switches, lists, links and buttons. Each changes the state, and shows it.

import { assign, make } from "../dom.js";

// A choice that is left out still shows while the URL has it.
const offeredChoices = ({ choices, hidden }, chosen = "") =>
  choices.filter(([value]) => value === chosen || !hidden.includes(value));

export function switchOf(element, { name, title, choices }, page) {
  const buttons = (choices ?? offeredChoices(page.bundle.options[name])).map(([value, label]) => {
    const button = make("button", { name, value }, label);
    button.onclick = () => page.state.set({ [name]: value });
    return button;
  });
  element.append(make("legend", {}, title), make("div", {}, ...buttons));
  return {
    show(now) {
      const required = page.state.required(now)[name];
      for (const each of buttons) {
        assign(each, { "aria-pressed": now[name] === each.value });
        each.disabled = required !== undefined && required !== each.value;
      }
    },
  };
}

// With `limit`, another option's value decides up to which number this one can be chosen.
export function selectOf(element, { name, title, choices, limit }, page) {
  const list = make("select", { name });
  const fill = () => {
    const pairs = choices ?? offeredChoices(page.bundle.options[name], page.state.values[name]);
    // Adding to the list leaves it open, where filling it anew would close it.
    if ([...list.options].some(({ value }, n) => value !== pairs[n]?.[0])) list.replaceChildren();
    list.append(...pairs.slice(list.length).map(([value, text]) => new Option(text, value)));
  };
  element.append(make("span", {}, title), list);
  const show = (now) => {
    fill();
    list.value = name === "run" ? page.run : (now[name] ?? "");
    if (list.selectedIndex < 0) list.selectedIndex = 0;
    if (!limit) return;
    const most = limit.most[now[limit.option]];
    for (const option of list.options) option.disabled = Number(option.value) > most;
    list.value = String(Math.min(now[name], most));
  };
  list.onchange = () => {
    const { value } = list;
    if (name === "run") location.assign(page.state.urlOfRun(value));
    else if (name === "add") page.selection.add(value);
    else if (value) page.state.set({ [name]: value }, name === "theme" ? "correction" : null);
    else return document.getElementById("own-sentence")?.focus();
    show(page.state.values);
  };
  return { show };
}

export function linkOf(element, { text, kind, current, changes }, page) {
  const marks = { class: kind, ...(current !== null && { "aria-current": current }) };
  element.append(assign(stateLink(page, changes, make("span", {}, text)), marks));
}

export function stateLink(page, changes, content) {
  const { state } = page;
  const link = make("a", { href: `#${changes.view ?? ""}` }, content);
  // The whole address is set only now, so that the link can be copied or opened in a new tab.
  for (const type of ["pointerover", "focusin"])
    link.addEventListener(type, () => assign(link, { href: state.url(changes) }));
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if ("checkpoint" in changes) page.timeline.stop();
    state.set(changes);
  };
  return link;
}

export function term(element, { text, meaning }) {
  const button = make("button", { class: "term", "aria-expanded": false }, text);
  button.onclick = () => assign(button, { "aria-expanded": button.ariaExpanded !== "true" });
  element.append(button, make("span", { class: "meaning" }, ` (${meaning})`));
}

export function formOf(field, action, onSubmit) {
  const button = make("button", { class: "button" }, action);
  const form = make("form", { class: "inline" }, field, button);
  form.onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return form;
}

export function sentenceForm(element, _, { bundle, state }) {
  const field = { id: "own-sentence", autocomplete: "off", maxlength: bundle.limits.sentence };
  const input = make("input", field);
  const title = make("span", {}, "Or your own, with the word or ___ in it");
  const label = make("label", { class: "field" }, title, input);
  element.append(formOf(label, "Score", () => state.set({ sentence: input.value })));
  return {
    show(now, before) {
      if (now.sentence !== before.sentence) input.value = now.sentence;
    },
  };
}

// Buttons that look the same in every state are plain Dash components, so one listener serves all.
export function onClick({ target }, { state, timeline, selection }) {
  const { action, word } = target.closest("button")?.dataset ?? {};
  if (word !== undefined) selection.add(word);
  else if (action === "take") state.set({ at: state.values.checkpoint });
  else if (action === "replay") {
    timeline.play(0);
    timeline.button.focus(); // so that Space now pauses
  }
}
