// The tables, and what the reader can do. Text from the input only ever goes into text nodes and onto canvases.

const byId = (id) => document.getElementById(id);
const charts = [new Timeline("timeline"), new Usage("usage"), new WaitChart("waits")];
const [timeline, usage] = charts;
const PAGE_OF_JOBS = 100;
let jobsShown = PAGE_OF_JOBS;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withSwatch(queue, text) {
  const swatch = element("i");
  swatch.style.background = colourOf(queue);
  return element("span", {}, swatch, text);
}

const term = ([name, value]) => [element("dt", {}, name), element("dd", {}, value)];

function fillTable(id, heading, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  byId(id).replaceChildren(row("th", heading), ...rows.map((cells) => row("td", cells)));
}

function showFigures() {
  const { totals } = outcome;
  const figures = {
    Jobs: count(totals.jobs),
    Nodes: count(nodes.length),
    "Last event": duration(outcome.end),
    "Mean wait": duration(totals.wait?.mean),
    "Longest wait": duration(totals.wait?.max),
    Evictions: count(totals.evictions),
    [outcome.cutShort ? "Not started" : "Never start"]: count(totals.jobs - totals.started),
  };
  byId("figures").append(...Object.entries(figures).map((figure) => element("div", {}, ...term(figure))));
}

function showCut() {
  if (!outcome.cutShort) return;
  byId("cut").textContent = `The run was cut short: ${outcome.cutShort}. The figures cover only the time until then.`;
  byId("cut").hidden = false;
}

function showLegend() {
  const names = queues.map(({ name }) => name);
  if (jobs.some((job) => job.clusterQueue === null)) names.push(null);
  for (const name of names) {
    const button = element("button", { ariaPressed: "false" }, withSwatch(name, name ?? "no queue"));
    button.onclick = () => {
      view.queue = view.queue === name ? undefined : name;
      for (const each of byId("legend").children) each.ariaPressed = String(each === button && view.queue === name);
      refresh();
    };
    byId("legend").append(button);
  }
}

function showQueues() {
  const cells = (queue) => [
    withSwatch(queue.name, queue.name),
    ...[queue.jobs, queue.started, queue.evictions].map(count),
    ...["mean", "median", "p95", "max"].map((figure) => duration(queue.wait?.[figure])),
  ];
  const heading = ["ClusterQueue", "Jobs", "Started", "Evictions", "Mean wait", "Median", "95th percentile", "Longest"];
  fillTable("queues", heading, queues.map(cells));
}

const worstFirst = [...jobs].sort((a, b) => Boolean(b.reason) - Boolean(a.reason) || b.wait - a.wait);

function showJobs() {
  const picked = worstFirst.filter(isPicked);
  const cells = (job) => [
    withSwatch(job.clusterQueue, `${job.namespace}/${job.name}`),
    job.kind,
    job.queue ?? "–",
    moment(job.submitted),
    duration(job.wait),
    moment(job.started),
    moment(job.finished),
    count(job.evictions),
    job.reason ? element("span", { className: "bad" }, job.reason) : nodesOf(job.runs.at(-1) ?? { nodes: [] }),
  ];
  const heading = ["Job", "Kind", "Queue", "Submitted", "Wait", "Start", "End", "Evictions", "Nodes, or why it does not run"];
  fillTable("jobs", heading, picked.slice(0, jobsShown).map(cells));
  byId("shown").textContent = `${count(Math.min(jobsShown, picked.length))} of ${count(picked.length)}, the longest waits first.`;
  byId("more").hidden = picked.length <= jobsShown;
}

function showTip(details, { clientX, clientY }) {
  const tip = byId("tip");
  tip.hidden = !details;
  if (!details) return;
  const facts = Object.entries(details.facts).filter(([, value]) => value);
  tip.replaceChildren(element("strong", {}, withSwatch(details.queue, details.title)), element("dl", {}, ...facts.flatMap(term)));
  const beside = (point, size, edge) => `${Math.max(4, point + size + 20 > edge ? point - size - 14 : point + 14)}px`;
  tip.style.left = "0";
  tip.style.top = beside(clientY, tip.offsetHeight, innerHeight);
  tip.style.left = beside(clientX, tip.offsetWidth, innerWidth);
}

function drawCharts() {
  byId("reset").disabled = view.zoom === WHOLE;
  for (const chart of charts) chart.render();
}

function refresh() {
  drawCharts();
  showJobs();
}

function zoomTo(zoom) {
  view.zoom = zoom;
  drawCharts();
}

// On the timeline, a drag that is not level picks nodes as well.
function followPointer(chart) {
  const { canvas } = chart;
  const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
  let anchor;
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  const selection = (event) => {
    const points = [anchor, pointOf(event)];
    const [left, right] = points.map(({ x }) => clamp(x, LEFT, chart.width - RIGHT)).sort((a, b) => a - b);
    const [top, bottom] = points.map(({ y }) => clamp(y, 0, chart.height)).sort((a, b) => a - b);
    return chart === timeline && bottom - top > 24 ? { left, right, top, bottom } : { left, right, top: 0, bottom: chart.height };
  };
  const endDrag = () => {
    anchor = undefined;
    byId("band").hidden = true;
  };

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    anchor = pointOf(event);
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const { x, y } = pointOf(event);
    showTip(!anchor && x >= LEFT - 4 && y < chart.height && chart.at(x, y), event);
    if (!anchor) return;
    const { left, right, top, bottom } = selection(event);
    const origin = canvas.getBoundingClientRect();
    const box = { left: origin.left + left, top: origin.top + top, width: right - left, height: bottom - top };
    for (const [side, pixels] of Object.entries(box)) byId("band").style[side] = `${pixels}px`;
    byId("band").hidden = false;
  };
  canvas.onpointerup = (event) => {
    if (!anchor) return;
    const { left, right, top, bottom } = selection(event);
    endDrag();
    if (right - left < 6) return;
    const zoom = { ...view.zoom, from: chart.time(left), to: Math.max(chart.time(right), chart.time(left) + 1) };
    if (chart === timeline && nodes.length > 0) {
      Object.assign(zoom, { top: Math.floor(chart.row(top)), bottom: Math.min(zoom.bottom, Math.ceil(chart.row(bottom))) });
    }
    zoomTo(zoom);
  };
  canvas.onpointercancel = endDrag;
  canvas.onpointerleave = (event) => showTip(undefined, event);
  canvas.ondblclick = () => zoomTo(WHOLE);
}

charts.forEach(followPointer);
byId("use").hidden = resources.length === 0;
byId("resource").append(...resources.map(({ title }) => element("option", {}, title)));
byId("resource").onchange = ({ target }) => {
  usage.resource = resources[target.selectedIndex];
  drawCharts();
};
byId("search").oninput = ({ target }) => {
  view.search = target.value;
  refresh();
};
byId("more").onclick = () => {
  jobsShown += 5 * PAGE_OF_JOBS;
  showJobs();
};
byId("reset").onclick = () => zoomTo(WHOLE);
addEventListener("resize", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);

showFigures();
showCut();
showLegend();
showQueues();
refresh();
