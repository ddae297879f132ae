// Building elements. Children are appended as nodes or text, so nothing is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

// Attributes that are null, undefined or false are left out, and so are such children.
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes).filter(([, value]) => isGiven(value))) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) made.style.setProperty(name, value);
    else made.setAttribute(name, value);
  }
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return parent;
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;

export const muted = (text) => element("span", { class: "muted" }, text);

// Whether a key press is meant for the browser or a field, and so is no shortcut.
export function isTyping(event) {
  const inField = event.target.matches("select, input:not([type=checkbox])");
  return inField || event.ctrlKey || event.metaKey || event.altKey;
}

export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

let toastTimer;

export function toast(message) {
  const box = fill(byId("toast"), message);
  box.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.togglePopover(false), 5000);
}
