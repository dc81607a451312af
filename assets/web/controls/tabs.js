// The five tabs, and below them the views behind the open one.

import { assign, make } from "../dom.js";
import { stateLink } from "./controls.js";

/** @param {Page} page */
export function tabs(element, _, page) {
  const titles = new Map(page.bundle.options.view.choices);
  const linkTo = ([view, resets], title = titles.get(view)) =>
    stateLink(page, { view, ...Object.fromEntries(resets.map((name) => [name, null])) }, title);
  const doors = page.bundle.doors.map(([title, views]) => ({
    names: views.map(([view]) => view),
    link: linkTo(views[0], title),
    inner: views.map((each) => linkTo(each)),
  }));
  const inside = make("div", { class: "inside" });
  element.append(make("div", { class: "doors" }, ...doors.map(({ link }) => link)), inside);
  return {
    show(now, before) {
      if (now.view === before.view) return;
      document.title = `${titles.get(now.view)} · Birth of Bias`;
      for (const { names, link, inner } of doors) {
        assign(link, { "aria-current": names.includes(now.view) });
        for (const [n, each] of inner.entries())
          assign(each, { "aria-current": names[n] === now.view });
        if (names.includes(now.view) && !names.includes(before.view))
          inside.replaceChildren(...(inner.length > 1 ? inner : []));
      }
    },
  };
}
