// DOM helpers. Elements are built from nodes, never from markup, so user text cannot inject HTML.

export const $ = (selector, root = document) => root.querySelector(selector);

function populateNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...flattenChildren(children));
  return node;
}

const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const html = (tag, attributes = {}, ...children) =>
  populateNode(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  populateNode(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Returns the truthy `parts` in a row. Lines wrap between parts, never inside one. */
export const createPhrases = (...parts) =>
  html("span", { class: "phrases" }, parts.filter(Boolean).map((part) => [html("span", {}, part), " "]));

/** Patches the children of `parent` to match `children`. Unchanged nodes keep focus and taps. */
export function updateChildren(parent, ...children) {
  const nodes = flattenChildren(children).map((child) => (child instanceof Node ? child : new Text(child)));
  nodes.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(next);
    else if (old.nodeName !== next.nodeName || old.dataset?.key !== next.dataset?.key) old.replaceWith(next);
    else if (old instanceof Text) old.data === next.data || (old.data = next.data);
    else {
      if (old.open) next.open = true; // a <details> element stays as the user left it
      for (const name of old.getAttributeNames()) next.hasAttribute(name) || old.removeAttribute(name);
      for (const { name, value } of next.attributes) old.getAttribute(name) === value || old.setAttribute(name, value);
      updateChildren(old, [...next.childNodes]);
    }
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
}

/**
 * Calls `update`, which changes `container`. If that removes or hides the focused element, the focus
 * goes to the first button in its row (by `data-key`), or to that row, or else to `container`.
 */
export function updateKeepingFocus(container, update) {
  const focused = document.activeElement;
  const hadFocus = container.contains(focused);
  const key = focused?.closest("[data-key]")?.dataset.key;
  update();
  if (!hadFocus || (focused.isConnected && !focused.closest("[hidden]"))) return;
  const row = key && $(`[data-key="${CSS.escape(key)}"]`, container);
  (row ? $("button", row) ?? row : container).focus({ preventScroll: true });
}

/** Returns the position of `event` as fractions of the width and height of `element`. */
export function getPointerFraction(element, event) {
  const { left, top, width, height } = element.getBoundingClientRect();
  const clampFraction = (value) => Math.round(Math.min(1, Math.max(0, value)) * 1e4) / 1e4;
  return [clampFraction((event.clientX - left) / width), clampFraction((event.clientY - top) / height)];
}

export function loadImage(source) {
  return new Promise((resolve, reject) => {
    const image = Object.assign(new Image(), { onload: () => resolve(image), onerror: reject });
    image.src = source;
  });
}

export const createStatusOptions = (catalogue) =>
  Object.entries(catalogue.statuses).map(([value, { name }]) => html("option", { value }, name));
