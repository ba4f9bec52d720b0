// Asks the server, and reads its answers.

import { amount } from "../shared/format.js";
import { secondsOf } from "./clock.js";

/**
 * Throws the server's own words if it refuses.
 * @param {string} url
 */
export async function ask(url) {
  const answer = await fetch(url, { cache: "no-store" }).catch(() => {
    throw new Error("berth dashboard does not answer");
  });
  const text = await answer.text();
  if (!answer.ok) throw new Error(text.trim() || `status ${answer.status}`);
  return text;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * A job's key is the query that explains it.
 * @param {Identity} job
 */
function keyOf({ namespace, workload, kind, name }) {
  if (namespace === null) return "";
  const query = workload ? { namespace, workload } : { namespace, kind, name };
  return Object.entries(query).map(([field, value]) => `${field}=${encodeURIComponent(value ?? "")}`).join("&");
}

/**
 * @template {Identity} Job
 * @param {Job} job @returns {Job & Subject}
 */
function named(job) {
  const title = job.name === null ? "" : `${job.namespace}/${job.name}`;
  return Object.assign(job, { key: keyOf(job), name: job.name ?? "", title });
}

/**
 * An estimate that is no earlier than the promise says nothing.
 * @param {Waiter} job
 */
function withUsefulEstimate(job) {
  if (job.startsBy && job.expectedStart && job.expectedStart >= job.startsBy) job.expectedStart = null;
  return job;
}

/** @param {string} text @returns {Board} */
export function parseBoard(text) {
  /** @type {BoardAnswer} */
  const answer = JSON.parse(text);
  return {
    ...answer,
    now: Number(secondsOf(answer.time)),
    waiting: answer.waiting.map(withUsefulEstimate).map(named),
    running: answer.running.map(named),
    bookings: answer.bookings.map(named),
  };
}

/** @type {Record<string, number>} */
const SUFFIXES = {
  n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18,
  Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50, Ei: 2 ** 60,
};

/** @param {Quantity | null} quantity */
export const valueOf = (quantity) => (quantity ? parseFloat(quantity) * (SUFFIXES[suffixOf(quantity)] ?? 1) : 0);

/** @param {Quantity} quantity */
const suffixOf = (quantity) => quantity.replace(/^.*\d/, "");

/** @param {string} resource */
export const isGpu = (resource) => /gpu/i.test(resource) && !/mem|core/i.test(resource);

/**
 * GPUs first, as in "8 gpu, 64 cpu".
 * @param {[string, Quantity][]} quantities
 */
export function amountsInWords(quantities) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const [resource, quantity] of quantities) totals.set(resource, (totals.get(resource) ?? 0) + valueOf(quantity));
  /** @param {number} value */
  const text = (value) => (value > 0 && value < 1 ? `${Math.round(value * 1000)}m` : amount(value));
  const gpusFirst = [...totals].sort(([a], [b]) => Number(isGpu(b)) - Number(isGpu(a)));
  return gpusFirst.map(([resource, value]) => `${text(value)} ${resource.split("/").at(-1)}`).join(", ");
}

/** @param {Waiter} job */
export const asksOf = (job) => amountsInWords(Object.entries(job.asks ?? {}));

/** @param {Runner} job */
export const holdsOf = (job) => amountsInWords(job.holds.map((held) => [held.resource, held.amount]));

/**
 * The earlier of a job's expected and promised starts, or Infinity.
 * @param {Waiter} job
 */
export const startOf = (job) => Math.min(...[job.expectedStart, job.startsBy].map((at) => secondsOf(at) ?? Infinity));

/** @param {Reservation} reservation */
export const purposeOf = ({ clusterQueues }) => clusterQueues.join(", ") || "maintenance";

/**
 * @template Item
 * @param {Item[]} items @param {(item: Item) => number} numberOf
 */
export const sumOf = (items, numberOf) => items.reduce((sum, item) => sum + numberOf(item), 0);
