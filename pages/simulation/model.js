// The outcome, arranged for drawing, and what the reader has picked out of it.

const outcome = JSON.parse(document.getElementById("outcome").textContent);
const { jobs, nodes, queues } = outcome;

const PALETTE = ["#6b9bf2", "#f3a458", "#4cc09c", "#e583b3", "#ab8eea", "#58bfdc", "#d9bd48", "#ec827a", "#9ccb5e", "#bd9a7a"];
const UNQUEUED = "#8d96a7";
const colours = new Map(queues.map(({ name }, i) => [name, PALETTE[i] ?? `hsl(${(i * 137.5) % 360} 55% 64%)`]));
const colourOf = (queue) => colours.get(queue) ?? UNQUEUED;

// What runs for ever is drawn a little beyond the last event.
const endless = jobs.some((job) => job.runs.some((run) => run.end === null));
const horizon = (outcome.end || 60) * (endless ? 1.04 : 1);

const WHOLE = Object.freeze({ from: 0, to: horizon, top: 0, bottom: nodes.length });
const view = { zoom: WHOLE, queue: undefined, search: "" };
const isPickedQueue = (queue) => view.queue === undefined || view.queue === queue;
const isPicked = (job) => isPickedQueue(job.clusterQueue) && job.name.includes(view.search);

// A node's row has this many slots, which halves, thirds and eighths all divide.
const SLOTS = 24;

// The first free slots, side by side if there are such. Very many small pods have to share some.
function takeSlots(busyUntil, count, start) {
  for (let slot = 0, stretch = 0; slot < SLOTS; slot++) {
    stretch = busyUntil[slot] <= start ? stretch + 1 : 0;
    if (stretch === count) return Array.from({ length: count }, (_, i) => slot - count + 1 + i);
  }
  const soonest = [...busyUntil.keys()].sort((a, b) => Math.max(busyUntil[a], start) - Math.max(busyUntil[b], start));
  return soonest.slice(0, count).sort((a, b) => a - b);
}

function layOut(pods) {
  const busyUntil = new Array(SLOTS).fill(0);
  const bars = [];
  for (const { job, run, share } of pods.sort((a, b) => a.run.start - b.run.start || b.share - a.share)) {
    const end = run.end ?? horizon;
    let bar;
    for (const slot of takeSlots(busyUntil, Math.max(1, Math.floor(share * SLOTS + 0.1)), run.start)) {
      busyUntil[slot] = Math.max(busyUntil[slot], end);
      if (bar?.last !== slot - 1) bars.push((bar = { job, run, start: run.start, end, first: slot }));
      bar.last = slot;
    }
  }
  return bars;
}

function barsOfEachNode() {
  const pods = nodes.map(() => []);
  for (const job of jobs) {
    for (const run of job.runs) {
      for (const [row, share] of run.nodes) pods[row]?.push({ job, run, share });
    }
  }
  return pods.map(layOut);
}
const bars = barsOfEachNode();

// Each flavor and resource that some queue has quota for, the most contested first.
function resourcesInUse() {
  const byTitle = new Map();
  for (const queue of queues) {
    for (const use of queue.resources) {
      const title = `${use.resource} in ${use.flavor}`;
      if (!byTitle.has(title)) byTitle.set(title, { title, uses: [], quota: 0, mean: 0 });
      const resource = byTitle.get(title);
      resource.uses.push({ queue: queue.name, ...use });
      resource.quota += use.quota;
      resource.mean += use.mean;
    }
  }
  const load = ({ mean, quota }) => mean / (quota || Infinity);
  return [...byTitle.values()].sort((a, b) => load(b) - load(a));
}
const resources = resourcesInUse();

function duration(seconds) {
  if (seconds === null || seconds === undefined) return "–";
  if (seconds < 60) return `${+seconds.toFixed(2)}s`;
  const [large, unit, small, subunit] =
    seconds < 3600 ? [60, "m", 1, "s"] : seconds < 172800 ? [3600, "h", 60, "m"] : [86400, "d", 3600, "h"];
  const rest = Math.floor((seconds % large) / small);
  return Math.floor(seconds / large) + unit + (rest ? rest + subunit : "");
}

// To the second, for a moment on the clock.
function moment(seconds) {
  if (seconds === null || seconds < 3600) return duration(seconds);
  const parts = [[seconds / 3600, "h"], [(seconds / 60) % 60, "m"], [seconds % 60, "s"]];
  return parts.map(([count, unit]) => (count >= 1 ? Math.floor(count) + unit : "")).join("");
}

const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });

function amount(value) {
  const power = value < 2 ** 20 ? 0 : Math.min(5, Math.floor(Math.log2(value) / 10));
  return count(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power];
}

function nodesOf(run) {
  const names = [...new Set(run.nodes.map(([row]) => nodes[row] ?? "other nodes"))];
  return names.slice(0, 4).join(", ") + (names.length > 4 ? ` and ${count(names.length - 4)} more` : "");
}
