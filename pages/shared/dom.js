// Elements and tables. Users' text only ever goes into text nodes, attributes' values and canvases.

import { count } from "./format.js";
import { colourOf } from "./view.js";

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const selectById = (id) => /** @type {HTMLSelectElement} */ (byId(id));

/** @param {string} tag @param {Record<string, string>} attributes @param {Content[]} children */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {string} className @param {Content[]} children */
export const styled = (className, ...children) => element("span", { class: className }, ...children);

/** @param {QueueName} queue @param {Content} text */
export const withSwatch = (queue, text) =>
  element("span", {}, element("i", { style: `background: ${colourOf(queue)}` }), text);

/** @param {[string, Content]} pair */
export const term = ([name, value]) => [element("dt", {}, name), element("dd", {}, value)];

/** @param {Element} old @param {Element} wanted */
function copyAttributes(old, wanted) {
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) old.setAttribute(name, value);
}

/** @param {Element} parent @param {Node[]} children */
function patch(parent, children) {
  const present = [...parent.childNodes];
  children.forEach((wanted, i) => {
    const old = present[i];
    if (!old) {
      parent.append(wanted);
    } else if (old instanceof Element && wanted instanceof Element && old.tagName === wanted.tagName) {
      if (old.isEqualNode(wanted)) return;
      copyAttributes(old, wanted);
      patch(old, [...wanted.childNodes]);
    } else if (!old.isEqualNode(wanted)) {
      old.replaceWith(wanted);
    }
  });
  for (const old of present.slice(children.length)) old.remove();
}

/** @param {ParentNode} parent @param {string} key */
export function focusByKey(parent, key) {
  const found = parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (found instanceof HTMLElement) found.focus({ preventScroll: true });
}

/**
 * Changes only what differs, so that scrolling and marked text survive, and the focus follows its `data-key`.
 * Elements are reused, so their events must be handled on `parent` or above.
 * @param {HTMLElement} parent @param {Node[]} children
 */
export function fill(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  patch(parent, children);
  if (key) focusByKey(parent, key);
}

/**
 * Calls back with the `data-key` of what is clicked.
 * @param {string} id @param {(key: string) => void} act
 */
export function onKeyedClick(id, act) {
  byId(id).onclick = ({ target }) => {
    const key = target instanceof Element && target.closest("[data-key]")?.getAttribute("data-key");
    if (key) act(key);
  };
}

/** @param {string} id @param {string} text Hides the element if empty. */
export function say(id, text) {
  fill(byId(id), [new Text(text)]);
  byId(id).hidden = !text;
}

/** @param {string} id @param {string[]} heading @param {Content[][]} rows Hides the table if empty. */
export function fillTable(id, heading, rows) {
  /** @param {string} tag @param {Content[]} cells */
  const row = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, i) => element(tag, { "data-column": heading[i] }, cell)));
  fill(byId(id), [row("th", heading), ...rows.map((cells) => row("td", cells))]);
  byId(id).hidden = rows.length === 0;
}

/** @param {Record<string, Content>} figures */
export function showFigures(figures) {
  fill(byId("figures"), Object.entries(figures).map((figure) => element("div", {}, ...term(figure))));
}

/** A table that shows its first rows, with a button for more. */
export class LongTable {
  /** @param {string} id @param {number} length @param {() => void} show */
  constructor(id, length, show) {
    this.id = id;
    this.length = length;
    this.more = byId(`more-${id}`);
    this.more.onclick = () => {
      this.length += 5 * length;
      show();
    };
  }

  /**
   * Returns how many of the items it shows, in words.
   * @template Item
   * @param {string[]} heading @param {Item[]} items @param {(item: Item) => Content[]} cellsOf
   */
  fill(heading, items, cellsOf) {
    fillTable(this.id, heading, items.slice(0, this.length).map(cellsOf));
    this.more.hidden = items.length <= this.length;
    return `${count(Math.min(this.length, items.length))} of ${count(items.length)}`;
  }
}
