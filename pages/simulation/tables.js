// The figures and the tables. A value that differs between two runs reads "first → second".

import { LongTable, byId, fillTable, say, showFigures, styled, withSwatch } from "../shared/dom.js";
import { count, duration } from "../shared/format.js";
import { isPicked } from "../shared/view.js";
import { comparing, jobLists, matched, moment, nodesOf, outcomes, queues } from "./model.js";

/**
 * @template Item
 * @param {(Item | undefined)[]} versions @param {(item: Item) => string} textOf
 */
const inEachRun = (versions, textOf) => [...new Set(versions.map((item) => (item ? textOf(item) : "–")))].join(" → ");

/**
 * Coloured as better or worse if `lessIsBetter`.
 * @param {(number | null | undefined)[]} values @param {(value: number) => string} format
 */
function difference([first, second], format, lessIsBetter = true) {
  if (typeof first !== "number" || typeof second !== "number") return "–";
  if (first === second) return styled("faint", "same");
  const text = (second < first ? "−" : "+") + format(Math.abs(second - first));
  return lessIsBetter ? styled(second < first ? "good" : "bad", text) : text;
}

const NOT_STARTED = outcomes.some(({ cutShort }) => cutShort) ? "Not started" : "Never start";

/** @type {{name: string, of(outcome: Outcome): number | undefined, format: typeof count, neutral?: boolean}[]} */
const FIGURES = [
  { name: "Jobs", of: ({ totals }) => totals.jobs, format: count, neutral: true },
  { name: "Nodes", of: ({ nodes }) => nodes.length, format: count, neutral: true },
  { name: "Last event", of: ({ end }) => end, format: duration },
  { name: "Mean wait", of: ({ totals }) => totals.wait?.mean, format: duration },
  { name: "Longest wait", of: ({ totals }) => totals.wait?.max, format: duration },
  { name: "Evictions", of: ({ totals }) => totals.evictions, format: count },
  { name: NOT_STARTED, of: ({ totals }) => totals.jobs - totals.started, format: count },
];

/** @param {Outcome} outcome */
function figuresOf(outcome) {
  return Object.fromEntries(FIGURES.map(({ name, of, format }) => {
    const value = of(outcome);
    return [name, value === undefined ? "–" : format(value)];
  }));
}

export function showTotals() {
  byId("comparison").hidden = !comparing;
  if (!comparing) return showFigures(figuresOf(outcomes[0]));
  const rows = outcomes.map((outcome) => [outcome.label ?? "", ...Object.values(figuresOf(outcome))]);
  const changes = FIGURES.map(({ of, format, neutral }) => difference(outcomes.map(of), format, !neutral));
  return fillTable("totals", ["Run", ...FIGURES.map(({ name }) => name)], [...rows, ["Change", ...changes]]);
}

export function showCuts() {
  /** @param {Outcome} outcome */
  const warning = ({ label, cutShort }) =>
    `The run ${label ? `“${label}” ` : ""}was cut short: ${cutShort}. The figures cover only the time until then.`;
  say("cut", outcomes.filter(({ cutShort }) => cutShort).map(warning).join("\n"));
}

export function showQueues() {
  const counts = /** @type {const} */ (["jobs", "started", "evictions"]);
  const waits = /** @type {const} */ (["mean", "median", "p95", "max"]);
  const rows = queues.map(({ any, each }) => [
    withSwatch(any.name, any.name),
    ...counts.map((figure) => inEachRun(each, (queue) => count(queue[figure]))),
    ...waits.map((figure) => inEachRun(each, (queue) => duration(queue.wait?.[figure]))),
  ]);
  const heading = ["ClusterQueue", "Jobs", "Started", "Evictions", "Mean wait", "Median", "95th percentile", "Longest"];
  fillTable("queues", heading, rows);
}

/** @typedef {{any: SimulatedJob, each: (SimulatedJob | undefined)[]}} MatchedJob */

/**
 * Jobs that do not run come first, or in a comparison those that run in only one.
 * @param {MatchedJob} job
 */
function urgency({ any, each: [first, second] }) {
  if (!comparing) return [Number(Boolean(any.reason)), any.wait ?? 0];
  const [before, after] = [first?.wait ?? null, second?.wait ?? null];
  return [Number((before === null) !== (after === null)), Math.abs((after ?? 0) - (before ?? 0))];
}

const worstFirst = matched(jobLists, ({ key }) => key)
  .map((job) => ({ ...job, rank: urgency(job) }))
  .sort((a, b) => b.rank[0] - a.rank[0] || b.rank[1] - a.rank[1]);

/** @param {MatchedJob} job */
function jobCells({ any, each }) {
  const place = inEachRun(each, (job) => job.reason ?? nodesOf(job, job.runs.at(-1)));
  return [
    withSwatch(any.clusterQueue, any.title),
    any.kind,
    inEachRun(each, (job) => job.queue ?? "–"),
    inEachRun(each, (job) => moment(job.submitted)),
    inEachRun(each, (job) => duration(job.wait)),
    ...(comparing ? [difference(each.map((job) => job?.wait), duration)] : []),
    inEachRun(each, (job) => moment(job.started)),
    inEachRun(each, (job) => moment(job.finished)),
    inEachRun(each, (job) => count(job.evictions)),
    each.some((job) => job?.reason) ? styled("bad", place) : place,
  ];
}

const jobTable = new LongTable("jobs", 100, showJobs);

export function showJobs() {
  const wait = comparing ? ["Wait", "Change"] : ["Wait"];
  const heading = ["Job", "Kind", "Queue", "Submitted", ...wait, "Start", "End", "Evictions"];
  const picked = worstFirst.filter(({ each }) => each.some((job) => job && isPicked(job)));
  const shown = jobTable.fill([...heading, "Nodes, or why it does not run"], picked, jobCells);
  say("shown", `${shown}, the ${comparing ? "largest changes" : "longest waits"} first.`);
}
