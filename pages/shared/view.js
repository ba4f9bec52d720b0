// The reader's choices and zoom, and the queues' colours.

/** @type {View} */
export const view = {
  whole: { from: 0, to: 60, top: 0, bottom: 0 },
  zoom: {},
  clock: { offset: 0, tick: String },
  now: Infinity,
  search: "",
};

/** @type {(() => void)[]} */
const observers = [];

/** @param {() => void} observer */
export function onChange(observer) {
  observers.push(observer);
}

/**
 * Redraws the page.
 * @param {Partial<View>} changes
 */
export function change(changes = {}) {
  Object.assign(view, changes);
  for (const observer of observers) observer();
}

/** @param {Partial<Frame>} part */
export const zoomTo = (part) => change({ zoom: { ...view.zoom, ...part } });

/** @returns {Frame} */
export function frame() {
  const zoomed = { ...view.whole, ...view.zoom };
  // Nodes may have left since the reader zoomed to them.
  const bottom = Math.min(zoomed.bottom, view.whole.bottom);
  return { ...zoomed, top: zoomed.top < bottom ? zoomed.top : 0, bottom };
}

/** @param {QueueName} queue */
export const isPickedQueue = (queue) => view.queue === undefined || view.queue === queue;

/** @param {Subject} job */
export const isPicked = (job) => isPickedQueue(job.clusterQueue) && job.title.includes(view.search);

const PALETTE = [
  "#6b9bf2", "#f3a458", "#4cc09c", "#e583b3", "#ab8eea", "#58bfdc", "#d9bd48", "#ec827a", "#9ccb5e", "#bd9a7a",
];

/** @type {Map<QueueName, string>} */
const colours = new Map([[null, "#8d96a7"]]);

/**
 * Given out in the order of asking, so that a new queue changes no other's colour.
 * @param {QueueName} queue
 */
export function colourOf(queue) {
  const taken = colours.size - 1;
  const colour = colours.get(queue) ?? PALETTE[taken] ?? `hsl(${(taken * 137.5) % 360} 55% 64%)`;
  colours.set(queue, colour);
  return colour;
}
