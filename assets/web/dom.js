// Making and changing elements.

// Children are nodes or text, so a user's word is never read as HTML.
export function make(tag, attributes = {}, ...children) {
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  assign(element, attributes).append(...children);
  return element;
}

export function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function loadScript(src) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(make("script", { src }), { onload, onerror }));
  });
}

// Whatever lies in a closed fold neither loads nor asks anything.
export const isFolded = (element) => Boolean(element.closest("details:not([open])"));

// For the elements of the page's frame, which are always there.
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
