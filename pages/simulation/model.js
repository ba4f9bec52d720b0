// The outcome of one run, or those of two, arranged for drawing on the same scales.

import { byId } from "../shared/dom.js";
import { count, duration, someOf } from "../shared/format.js";
import { Scene } from "../shared/scene.js";

const given = JSON.parse(byId("outcome").textContent ?? "");

/** @type {Outcome[]} */
export const outcomes = given.runs ?? [given];
export const comparing = outcomes.length > 1;

/**
 * To the second, for a moment on the clock.
 * @param {number | null} seconds
 */
export function moment(seconds) {
  if (seconds === null || seconds < 3600) return duration(seconds);
  const parts = { h: seconds / 3600, m: (seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(parts).map(([unit, part]) => (part >= 1 ? Math.floor(part) + unit : "")).join("");
}

/** @param {Outcome} outcome @returns {SimulatedJob[]} */
function jobsIn(outcome) {
  /** @type {Map<string, number>} */
  const namesakes = new Map();
  return outcome.jobs.map((job) => {
    const title = `${job.namespace}/${job.name}`;
    const name = `${job.kind} ${title}`;
    namesakes.set(name, (namesakes.get(name) ?? 0) + 1);
    return Object.assign(job, { key: `${name} ${namesakes.get(name)}`, title, outcome });
  });
}
export const jobLists = outcomes.map(jobsIn);

/**
 * The items of one key in each list, with gaps where a list has none.
 * @template Item
 * @param {Item[][]} lists @param {(item: Item) => string} keyOf
 */
export function matched(lists, keyOf) {
  /** @type {Map<string, {any: Item, each: (Item | undefined)[]}>} */
  const byKey = new Map();
  lists.forEach((list, i) => {
    for (const item of list) {
      const match = byKey.get(keyOf(item)) ?? { any: item, each: lists.map(() => undefined) };
      match.each[i] = item;
      byKey.set(keyOf(item), match);
    }
  });
  return [...byKey.values()];
}

export const queues = matched(outcomes.map((outcome) => outcome.queues), ({ name }) => name);
export const nodes = [...new Set(outcomes.flatMap((outcome) => outcome.nodes))];
const rowOfNode = new Map(nodes.map((name, row) => [name, row]));

// Work that runs for ever is drawn a little beyond the last event.
const endless = jobLists.flat().some((job) => job.runs.some((run) => run.end === null));
export const horizon = (Math.max(...outcomes.map(({ end }) => end)) || 60) * (endless ? 1.04 : 1);

/** @param {SimulatedJob} job @param {JobRun | undefined} run */
export const nodesOf = (job, run) => someOf(run?.nodes.map(([i]) => job.outcome.nodes[i] ?? "other nodes") ?? []);

/** @param {SimulatedJob} job @param {JobRun | undefined} run @param {string} [node] @returns {Details} */
export function describeJob(job, run, node) {
  const facts = {
    Kind: job.kind,
    Queue: job.queue,
    Priority: job.priority,
    Submitted: moment(job.submitted),
    Waited: job.wait !== null && duration(job.wait),
    Ran: run && `${moment(run.start)} to ${run.end === null ? "for ever" : moment(run.end)}`,
    "Ended by": run?.eviction,
    Evictions: job.evictions,
    Pods: run && `${count(run.nodes.length)} on ${nodesOf(job, run)}`,
    "This node": run && run.nodes.length > 1 && node,
    Reason: job.reason,
  };
  return { title: job.title, queue: job.clusterQueue, facts };
}

/** @param {string} node */
const rowOf = (node) => rowOfNode.get(node) ?? -1;

/** @param {ReservationOutcome} reservation @returns {ReservedRows} */
function reservedRows({ name, start, end, nodes: kept, shortcoming }) {
  const facts = () => ({ From: moment(start), To: moment(end), Nodes: someOf(kept), "Fell short": shortcoming });
  return { name, start, end, rows: kept.map(rowOf), facts };
}

/** @param {Outcome} outcome @param {SimulatedJob[]} jobs */
export function sceneOf(outcome, jobs) {
  const present = new Set(outcome.nodes);
  const names = nodes.map((name) => (present.has(name) ? name : "no such node"));
  const scene = new Scene(names, outcome.reservations?.map(reservedRows));
  for (const job of jobs) {
    for (const run of job.runs) {
      /** @type {Span} */
      const span = {
        job,
        look: run.eviction ? "evicted" : "running",
        start: run.start,
        end: run.end ?? Infinity,
        describe: (node) => describeJob(job, run, node),
      };
      scene.place(span, run.nodes.map(([i, share]) => [rowOf(outcome.nodes[i]), share]));
    }
  }
  return scene;
}

/**
 * Each flavor and resource that some queue has quota for, the most contested first.
 * @returns {QuotaRows[]}
 */
function resourcesInUse() {
  /** @param {Use} use */
  const titleOf = (use) => `${use.resource} in ${use.flavor}`;
  /** @type {Map<string, QuotaRows["rows"]>} */
  const byTitle = new Map();
  for (const queue of queues) {
    for (const { any, each: uses } of matched(queue.each.map((version) => version?.resources ?? []), titleOf)) {
      const most = Math.max(...uses.flatMap((use) => (use ? [use.quota, use.peak] : [])));
      if (!byTitle.has(titleOf(any))) byTitle.set(titleOf(any), []);
      byTitle.get(titleOf(any))?.push({ queue: queue.any.name, most, uses });
    }
  }
  const all = [...byTitle].map(([title, rows]) => {
    /** @param {"mean" | "quota"} figure */
    const total = (figure) => rows.flatMap(({ uses }) => uses).reduce((sum, use) => sum + (use?.[figure] ?? 0), 0);
    return { title, rows, load: total("mean") / (total("quota") || Infinity) };
  });
  return all.sort((a, b) => b.load - a.load);
}
export const resources = resourcesInUse();
