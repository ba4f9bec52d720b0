// Puts the simulator's page together.

import { connectControls, showLegend } from "../shared/controls.js";
import { byId, element } from "../shared/dom.js";
import { duration } from "../shared/format.js";
import { Timeline } from "../shared/timeline.js";
import { change, onChange } from "../shared/view.js";
import { UsageChart, WaitChart } from "./charts.js";
import { comparing, horizon, jobLists, moment, nodes, outcomes, queues, resources, sceneOf } from "./model.js";
import { showCuts, showJobs, showQueues, showTotals } from "./tables.js";

/**
 * The first run's has the `id`.
 * @param {string} id @param {string} description @param {number} run
 */
function addCanvas(id, description, run) {
  const { label, totals } = outcomes[run];
  const canvas = element("canvas", { id: run ? `${id}-${run + 1}` : id, role: "img", "aria-label": description });
  const aside = id === "timeline" ? `mean wait ${duration(totals.wait?.mean)}` : "";
  const caption = element("h3", {}, label ?? "", element("small", {}, aside));
  byId(`${id}-of-runs`).append(element("div", {}, ...(comparing ? [caption] : []), canvas));
  return canvas;
}

/** @param {Outcome} outcome @param {number} run */
function chartsOf(outcome, run) {
  const size = comparing ? { rowHeight: 32, tallest: 400 } : { rowHeight: 48, tallest: 560 };
  const timeline = new Timeline(addCanvas("timeline", "Jobs on nodes over time", run), size);
  timeline.scene = sceneOf(outcome, jobLists[run]);
  return [
    timeline,
    new UsageChart(addCanvas("usage", "Each ClusterQueue's use over time", run), run),
    new WaitChart(addCanvas("waits", "Each job's wait", run), jobLists[run]),
  ];
}

const charts = outcomes.flatMap(chartsOf);
const anyUnqueued = jobLists.flat().some((job) => job.clusterQueue === null);
const legend = [...queues.map(({ any }) => any.name), ...(anyUnqueued ? [null] : [])];

byId("use").hidden = resources.length === 0;
byId("resource").append(...resources.map(({ title }) => element("option", {}, title)));
byId("resource").onchange = () => change();
showTotals();
showCuts();
showQueues();
connectControls();
onChange(() => {
  showLegend(legend);
  for (const chart of charts) chart.render();
  showJobs();
});
change({
  whole: { from: 0, to: horizon, top: 0, bottom: nodes.length },
  clock: { offset: 0, tick: (time, step) => (step < 86400 ? moment(time) : duration(time)) },
});
