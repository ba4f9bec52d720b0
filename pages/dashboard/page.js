// Puts the dashboard together, and keeps it up to date.

import { connectControls, showLegend } from "../shared/controls.js";
import { byId, onKeyedClick, say, selectById } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { Scene } from "../shared/scene.js";
import { Timeline } from "../shared/timeline.js";
import { change, onChange, view } from "../shared/view.js";
import { clockAt, exactly } from "./clock.js";
import { connectExplanation, explain, renewExplanation } from "./explanation.js";
import { GpuMap } from "./gpus.js";
import { ask, messageOf, parseBoard } from "./model.js";
import { reachOf, runningInLanes, sceneOnNodes, startsInLanes } from "./plan.js";
import { connectQuota, showQuota } from "./quota.js";
import { showDevices, showNotes, showReservations, showRunning, showSummary, showWaiting } from "./tables.js";

const POLL_EVERY_MS = 2000;
const STALE_AFTER_MS = 15000;

const gpuMap = new GpuMap(byId("gpus"));
const timeline = new Timeline(byId("timeline"), { rowHeight: 28, tallest: 400 });
const starts = new Timeline(byId("starts"), { rowHeight: 20, tallest: Infinity });

/** @type {Board | undefined} */
let latest;
let nodesScene = new Scene([]);

/** @param {Board} board */
function queuesIn({ clusterQueues, localQueues, waiting, running }) {
  const named = clusterQueues.length > 0 ? [] : [...localQueues, ...waiting, ...running];
  const names = [...clusterQueues.map(({ name }) => name), ...named.map(({ clusterQueue }) => clusterQueue)];
  return [...new Set(names)].filter(Boolean);
}

/** @param {Board} board */
function showPlan(board) {
  const running = board.nodes.length > 0 ? { scene: nodesScene, leftOut: 0 } : runningInLanes(board);
  const waiting = startsInLanes(board);
  timeline.scene = running.scene;
  starts.scene = waiting.scene;
  starts.hasAxis = running.scene.names.length === 0;
  for (const chart of [timeline, starts]) {
    chart.canvas.hidden = chart.scene.names.length === 0;
    chart.render();
  }
  const leftOut = running.leftOut + waiting.leftOut;
  const empty = timeline.canvas.hidden && starts.canvas.hidden;
  const advice = `${counted(leftOut, "more job")} would overlap these. Pick a queue or search to see others.`;
  say("left-out", empty ? "No job to draw: none runs, or has a known start." : leftOut > 0 ? advice : "");
}

/** @param {Board} board */
function showGpus(board) {
  byId("hardware").hidden = gpuMap.racks.length + board.deviceClasses.length === 0;
  byId("gpu-key").hidden = gpuMap.canvas.hidden = gpuMap.racks.length === 0;
  gpuMap.render();
}

/** @param {Board} board */
function showBoard(board) {
  // The legend comes first, since it hands out the colours.
  showLegend(queuesIn(board));
  for (const show of [showSummary, showNotes, showQuota, showDevices, showWaiting, showRunning, showReservations]) {
    show(board);
  }
  showGpus(board);
  showPlan(board);
}

/**
 * Now stays a quarter of the way along.
 * @param {Board} board
 */
function wholeFrameOf(board) {
  const reach = Number(selectById("reach").value) || reachOf(board);
  return { from: board.now - reach / 3, to: board.now + reach, top: 0, bottom: board.nodes.length };
}

/** @param {Board} board */
function adopt(board) {
  latest = board;
  nodesScene = sceneOnNodes(board);
  gpuMap.load(board);
  byId("board").hidden = false;
  say("scope", board.namespace === null ? "all namespaces" : `namespace ${board.namespace}`);
  document.title = board.waiting.length > 0 ? `Berth: ${board.waiting.length} waiting` : "Berth";
  change({ now: board.now, clock: clockAt(board.now), whole: wholeFrameOf(board) });
}

/** @param {string} failure Empty if the picture is fresh. */
function showFreshness(failure) {
  document.body.dataset.state = failure ? "stale" : "live";
  say("freshness", latest ? `${failure ? "Stale since" : "Live at"} ${exactly(latest.now)}` : "Not connected");
  say("failure", failure && `${failure.replace(/\.$/, "")}. Trying again.`);
}

async function update() {
  const overdue = setTimeout(() => showFreshness(`No answer for ${STALE_AFTER_MS / 1000} seconds`), STALE_AFTER_MS);
  try {
    adopt(parseBoard(await ask("board")));
    showFreshness("");
    renewExplanation();
  } catch (error) {
    showFreshness(messageOf(error));
  } finally {
    clearTimeout(overdue);
  }
}

async function poll() {
  for (;;) {
    while (document.hidden) await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
    await update();
    await new Promise((wake) => setTimeout(wake, POLL_EVERY_MS));
  }
}

connectControls();
connectExplanation();
connectQuota(change);
onKeyedClick("jobs", (key) => {
  const job = latest && [...latest.waiting, ...latest.running].find((each) => each.key === key);
  if (job) explain(job);
});
byId("reach").onchange = () => {
  const { top, bottom } = view.zoom;
  if (latest) change({ whole: wholeFrameOf(latest), zoom: top === undefined ? {} : { top, bottom } });
};
onChange(() => latest && showBoard(latest));
poll();
