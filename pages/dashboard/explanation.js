// The panel that shows `berth explain` for the selected job.

import { byId, fill, focusByKey, say, withSwatch } from "../shared/dom.js";
import { change, view } from "../shared/view.js";
import { ask, messageOf } from "./model.js";

// An explanation may cost a forecast, so it is renewed less often than the board.
const RENEW_AFTER_MS = 6000;

let asking = false;
let answeredAt = 0;

/**
 * A failure keeps the last text.
 * @param {string} key @param {string} text @param {string} failure
 */
function showExplanation(key, text, failure) {
  asking = false;
  answeredAt = performance.now();
  if (view.selected !== key) {
    askForExplanation();
    return;
  }
  say("unexplained", failure);
  if (!failure) say("explanation", text);
  byId("explanation").classList.toggle("stale", failure !== "");
  byId("panel").ariaBusy = "false";
}

function askForExplanation() {
  const key = view.selected;
  if (asking || !key) return;
  asking = true;
  ask(`explain?${key}`).then(
    (text) => showExplanation(key, text, ""),
    (error) => showExplanation(key, "", messageOf(error)),
  );
}

export function renewExplanation() {
  if (performance.now() - answeredAt > RENEW_AFTER_MS) askForExplanation();
}

/** @param {Subject} job */
export function explain(job) {
  fill(byId("explained"), [withSwatch(job.clusterQueue, job.title)]);
  say("explanation", "");
  say("unexplained", "");
  Object.assign(byId("panel"), { hidden: false, ariaBusy: "true" }).focus({ preventScroll: true });
  change({ selected: job.key });
  askForExplanation();
}

function closeExplanation() {
  const key = view.selected;
  if (!key) return;
  const hadFocus = byId("panel").contains(document.activeElement);
  byId("panel").hidden = true;
  change({ selected: undefined });
  if (hadFocus) focusByKey(byId("jobs"), key);
}

export function connectExplanation() {
  byId("close").onclick = closeExplanation;
  addEventListener("keydown", ({ key }) => key === "Escape" && closeExplanation());
}

/**
 * A tooltip for a job, which a click explains if the reader may see it.
 * @param {Subject} job @param {Facts} facts @returns {Details}
 */
export function detailsOf(job, facts) {
  const title = job.title || "Work of another namespace";
  const onClick = job.key ? () => explain(job) : undefined;
  return { title, queue: job.clusterQueue, facts: { ClusterQueue: job.clusterQueue, ...facts }, onClick };
}
