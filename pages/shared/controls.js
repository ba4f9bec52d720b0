// The bar above the charts: the legend, the search and the way out of a zoom.

import { byId, element, fill, onKeyedClick, withSwatch } from "./dom.js";
import { change, onChange, view } from "./view.js";

/** @param {QueueName[]} queues */
export function showLegend(queues) {
  // A picked queue that is deleted keeps its button, or nothing could undo the choice.
  const all = view.queue === undefined || queues.includes(view.queue) ? queues : [...queues, view.queue];
  /** @param {QueueName} queue */
  const button = (queue) => {
    const attributes = { "data-key": JSON.stringify(queue), "aria-pressed": String(view.queue === queue) };
    return element("button", attributes, withSwatch(queue, queue ?? "no queue"));
  };
  fill(byId("legend"), all.map(button));
}

export function connectControls() {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  search.oninput = () => change({ search: search.value.trim() });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  onKeyedClick("legend", (key) => change({ queue: view.queue === JSON.parse(key) ? undefined : JSON.parse(key) }));
  byId("reset").onclick = () => change({ zoom: {} });
  onChange(() => byId("reset").toggleAttribute("disabled", Object.keys(view.zoom).length === 0));
  addEventListener("resize", () => change());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => change());
}
