// Small helpers for building the page.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Shows a text in an element, or hides the element if there is none. */
export function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}
