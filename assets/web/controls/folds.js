// Which folds of a view are open: those that the reader left so, and those that a link points into.

import { defaultOf } from "../state/url.js";

// Opens the fold that holds this element, as a click would. React owns its attributes.
export function unfold(element) {
  element?.closest("details:not([open])")?.querySelector("summary")?.click();
}

export class Folds {
  leftOpen = new Set(); // by their titles

  constructor(onToggle) {
    const note = ({ target }) => {
      this.leftOpen[target.open ? "add" : "delete"](target.firstChild.textContent);
      onToggle();
    };
    document.addEventListener("toggle", note, { capture: true });
  }

  /** @param {import("../state/state.js").State} state */
  restore(place, state) {
    const { bundle, values } = state;
    const isChosen = (name) => name && values[name] !== defaultOf(bundle.options[name], values);
    for (const fold of place.querySelectorAll(".fold[data-options]")) {
      const wasOpen = !fold.closest(".prose") && this.leftOpen.has(fold.firstChild.textContent);
      if (wasOpen || fold.dataset.options.split(" ").some(isChosen)) unfold(fold);
    }
  }
}
