// The figures, the notes, and the tables of jobs, Reservations and devices.

import { LongTable, byId, element, fill, fillTable, say, showFigures, styled, withSwatch } from "../shared/dom.js";
import { count, counted, someOf } from "../shared/format.js";
import { change, isPicked, view } from "../shared/view.js";
import { age, roughly, secondsOf, when } from "./clock.js";
import { asksOf, holdsOf, purposeOf, startOf, sumOf } from "./model.js";
import { nodesOf } from "./plan.js";

/** @param {Board} board */
export function showSummary({ now, nodes, running, waiting, waitingElsewhere }) {
  const gpus = sumOf(nodes, (node) => node.gpus);
  const oldest = waiting.reduce((time, job) => Math.min(time, secondsOf(job.since) ?? now), now);
  const next = waiting.reduce((time, job) => Math.min(time, startOf(job)), Infinity);
  /** @param {number} here @param {string} aside */
  const figure = (here, aside) => element("span", {}, count(here), element("small", {}, aside));
  /** @param {number} number */
  const elsewhere = (number) => (number > 0 ? ` + ${count(number)} elsewhere` : "");
  const shown = running.filter(({ key }) => key).length;
  showFigures({
    ...(gpus > 0 && { "GPUs in use": figure(sumOf(nodes, (node) => node.used), ` of ${count(gpus)}`) }),
    ...(nodes.length > 0 && { Nodes: count(nodes.length) }),
    Running: figure(shown, elsewhere(running.length - shown)),
    Waiting: figure(waiting.length, elsewhere(waitingElsewhere)),
    "Longest wait": waiting.length > 0 ? roughly(now - oldest) : "–",
    "Next start": next === Infinity ? "–" : `in ${roughly(next - now)}`,
  });
}

/** @param {Board} board */
export function showNotes({ missing, notes, outOfTime }) {
  const late = someOf(outOfTime.map(({ namespace, name }) => `${namespace}/${name}`));
  const lines = [
    ...(missing.length > 0 ? [`Partial: you may not list ${missing.join(", ")}.`] : []),
    ...(late ? [`Out of time: ${late}.`] : []),
    ...notes,
  ];
  fill(byId("notes"), lines.map((line) => element("li", {}, line)));
}

/** @param {Identity & Subject} job */
function jobButton({ key, title, kind, clusterQueue }) {
  const attributes = { class: "job", "data-key": key, "aria-pressed": String(key === view.selected), title: `${kind}` };
  return element("button", attributes, withSwatch(clusterQueue, title));
}

/** @param {Timestamp | null} expected @param {Timestamp | null} latest */
function forecast(expected, latest) {
  const lines = [expected && expected !== latest && `around ${when(expected)}`, latest && `by ${when(latest)}`];
  return lines.filter(Boolean).join(";\n") || "–";
}

/**
 * Jobs that could not join a line come first, then the head of each line.
 * @param {WaitingJob} a @param {WaitingJob} b
 */
function inLineOrder(a, b) {
  /** @param {WaitingJob} job */
  const rank = (job) => (job.workload === null ? 0 : job.position ?? Number.MAX_SAFE_INTEGER);
  const [first, second] = [a.since ?? "", b.since ?? ""];
  return rank(a) - rank(b) || Number(first > second) - Number(first < second);
}

/** @param {WaitingJob} job */
const waitingCells = (job) => [
  jobButton(job),
  job.queue ?? "–",
  job.position === null ? "–" : count(job.position),
  count(job.priority),
  asksOf(job) || "–",
  age(job.since),
  forecast(job.expectedStart, job.startsBy),
  styled(job.workload === null ? "cause bad" : "cause", job.cause),
];

const waitingTable = new LongTable("waiting", 20, change);
const runningTable = new LongTable("running", 20, change);

/** @param {unknown[]} picked @param {unknown[]} all @param {string} none */
const emptiness = (picked, all, none) => (picked.length > 0 ? "" : all.length > 0 ? "None matches." : none);

/** @param {Board} board */
export function showWaiting({ waiting }) {
  const picked = waiting.filter(isPicked).sort(inLineOrder);
  const heading = ["Job", "Queue", "In line", "Priority", "Asks for", "Waited", "Starts", "Why"];
  const shown = waitingTable.fill(heading, picked, waitingCells);
  say("waiting-shown", emptiness(picked, waiting, "Nobody waits.") || `${shown}. A click explains one.`);
}

const STATES = { Admitted: "", QuotaReserved: "awaits admission checks", Evicted: "evicted, and stopping" };

/** @param {Board} board */
export function showRunning(board) {
  const listed = board.running.filter(({ key }) => key);
  const picked = listed.filter(isPicked).map((job) => ({ job, since: secondsOf(job.since) ?? board.now }));
  picked.sort((a, b) => b.since - a.since);
  const heading = ["Job", "Queue", "Priority", "Holds", "For", "Ends", "Nodes"];
  const shown = runningTable.fill(heading, picked, ({ job }) => [
    jobButton(job),
    job.queue ?? "–",
    count(job.priority),
    holdsOf(job) || "–",
    age(job.since),
    forecast(job.expectedEnd, job.ends),
    [STATES[job.state], nodesOf(board, job)].filter(Boolean).join(": ") || "–",
  ]);
  say("running-shown", emptiness(picked, listed, "Nothing runs.") || `${shown}, the newest first.`);
}

/** @param {Board} board */
export function showReservations({ reservations }) {
  const rows = reservations.map((each) => [
    each.name,
    purposeOf(each),
    when(each.start),
    when(each.end),
    element("span", {}, counted(each.nodes.length, "node"), styled("faint", ` ${someOf(each.nodes)}`)),
  ]);
  fillTable("reservations", ["Reservation", "For", "From", "To", "Keeps"], rows);
  byId("reserved").hidden = rows.length === 0;
}

/** @param {Board} board */
export function showDevices({ deviceClasses }) {
  const rows = deviceClasses.map(({ name, allocated, held, free, unavailable }) => [
    name,
    ...[allocated, held, free, unavailable].map(count),
  ]);
  fillTable("devices", ["DeviceClass", "Allocated", "Held", "Free", "Unavailable"], rows);
}
