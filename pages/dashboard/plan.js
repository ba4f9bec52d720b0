// The timelines' content: what runs, and what is planned to the right of now.

import { count, duration, someOf } from "../shared/format.js";
import { Scene } from "../shared/scene.js";
import { isPicked, view } from "../shared/view.js";
import { age, secondsOf, when } from "./clock.js";
import { detailsOf } from "./explanation.js";
import { asksOf, holdsOf, purposeOf, startOf } from "./model.js";

const HOLDS = {
  Preemptor: "until its victims have stopped",
  Starved: "since it has waited too long",
  BackfillHead: "as the first in its line",
};

/** @param {Board} board @param {Runner | Booking} job */
export const nodesOf = (board, { pods }) => someOf(pods.map(([row]) => board.nodes[row]?.name ?? "other nodes"));

/** @param {Board} board @param {Runner | Booking} job @param {string} node @returns {Facts} */
const placeOf = (board, job, node) => ({
  Pods: job.pods.length > 0 && `${count(job.pods.length)} on ${nodesOf(board, job)}`,
  "This node": job.pods.length > 1 && node,
});

/** @param {Board} board @param {RunningJob} job @returns {Span} */
function runningSpan(board, job) {
  /** @param {string} node */
  const describe = (node) => detailsOf(job, {
    Kind: job.kind,
    State: job.state !== "Admitted" && job.state,
    Priority: job.priority,
    Holds: holdsOf(job),
    Since: job.since && when(job.since),
    "Expected end": job.expectedEnd && when(job.expectedEnd),
    "Time limit": job.ends ? when(job.ends) : "none",
    ...placeOf(board, job, node),
  });
  const evicted = job.state === "Evicted";
  return {
    job,
    look: evicted ? "evicted" : "running",
    start: Math.min(board.now, secondsOf(job.since) ?? board.now),
    end: evicted ? board.now : Math.max(board.now, secondsOf(job.ends) ?? Infinity),
    expectedEnd: secondsOf(job.expectedEnd),
    describe,
  };
}

/**
 * Room without a known start is drawn from now, over what still runs there.
 * @param {Board} board @param {BookedJob} job @returns {Span}
 */
function bookedSpan(board, job) {
  /** @param {string} node */
  const describe = (node) => detailsOf(job, {
    Booked: HOLDS[job.hold],
    Starts: job.start ? when(job.start) : "when the room is free",
    Ends: job.end && when(job.end),
    ...placeOf(board, job, node),
  });
  const start = Math.max(board.now, secondsOf(job.start) ?? board.now);
  return { job, look: "booked", start, end: Math.max(start, secondsOf(job.end) ?? Infinity), describe };
}

/** @param {Board} board @param {WaitingJob} job @returns {Span} */
function waitingSpan(board, job) {
  const describe = () => detailsOf(job, {
    Kind: job.kind,
    "Asks for": asksOf(job),
    Waited: age(job.since),
    "Expected start": job.expectedStart && when(job.expectedStart),
    "Promised by": job.startsBy && when(job.startsBy),
    "Runs for": job.runsFor !== null && duration(job.runsFor),
  });
  const start = Math.max(board.now, startOf(job));
  const look = startOf(job) === secondsOf(job.startsBy) ? "promised" : "expected";
  return { job, look, start, end: start + (job.runsFor ?? Infinity), describe };
}

/** @param {Board} board @returns {ReservedRows[]} */
function reservedRowsOf({ nodes, reservations }) {
  const rows = new Map(nodes.map(({ name }, row) => [name, row]));
  return reservations.map((each) => ({
    name: each.name,
    start: Number(secondsOf(each.start)),
    end: Number(secondsOf(each.end)),
    rows: each.nodes.map((node) => rows.get(node) ?? -1),
    facts: () => ({ For: purposeOf(each), From: when(each.start), To: when(each.end), Nodes: someOf(each.nodes) }),
  }));
}

/** @param {Board} board */
export function sceneOnNodes(board) {
  const scene = new Scene(board.nodes.map(({ name }) => name), reservedRowsOf(board));
  for (const job of board.running) scene.place(runningSpan(board, job), job.pods);
  for (const job of board.bookings) scene.place(bookedSpan(board, job), job.pods);
  return scene;
}

/**
 * Each span in the first lane that is free for it, if any is.
 * @param {string} title @param {Span[]} spans @param {number} most
 */
function inLanes(title, spans, most) {
  /** @type {Span[][]} */
  const lanes = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const free = lanes.find((lane) => lane[lane.length - 1].end <= span.start);
    if (free) free.push(span);
    else if (lanes.length < most || span.job.key === view.selected) lanes.push([span]);
  }
  const scene = new Scene(lanes.map((_, lane) => (lane === 0 ? title : "")), [], false);
  lanes.forEach((lane, row) => lane.forEach((span) => scene.place(span, [[row, 1]])));
  return { scene, leftOut: spans.length - lanes.flat().length };
}

/**
 * For a reader who may not list the nodes.
 * @param {Board} board
 */
export function runningInLanes(board) {
  const picked = board.running.filter((job) => job.key && isPicked(job));
  return inLanes("running", picked.map((job) => runningSpan(board, job)), 16);
}

/** @param {Board} board */
export function startsInLanes(board) {
  const picked = board.waiting.filter((job) => (job.startsBy || job.expectedStart) && isPicked(job));
  return inLanes("waiting", picked.map((job) => waitingSpan(board, job)), 6);
}

const REACHES = [900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 3 * 86400, 7 * 86400];

/**
 * How far ahead to look: a round time that takes in every booking's start, and most of the rest.
 * @param {Board} board
 */
export function reachOf({ now, running, waiting, bookings, reservations }) {
  /** @param {(Timestamp | null)[]} times */
  const ahead = (times) => times.flatMap((time) => (time ? [Number(secondsOf(time)) - now] : [])).sort((a, b) => a - b);
  const events = ahead([
    ...running.map((job) => job.expectedEnd ?? job.ends),
    ...waiting.map((job) => job.expectedStart ?? job.startsBy),
  ]);
  const imminent = ahead(reservations.map(({ start }) => start)).filter((wait) => wait < 12 * 3600);
  const most = events[Math.floor(events.length * 0.75)] ?? 0;
  const needed = 1.15 * Math.max(most, ...imminent, ahead(bookings.map(({ start }) => start)).at(-1) ?? 0);
  return REACHES.find((reach) => reach >= needed) ?? Math.max(...REACHES);
}
