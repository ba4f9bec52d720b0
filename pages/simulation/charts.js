// Three charts on one time axis. Each has a `height`, draws itself, and says what is at a point.

const LEFT = 112;
const RIGHT = 14;
const AXIS = 22;
const DIMMED = 0.15;
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

function tickStep(least) {
  return TICKS.find((step) => step >= least) ?? 86400 * 2 ** Math.ceil(Math.log2(least / 86400));
}

class Chart {
  constructor(id) {
    this.canvas = document.getElementById(id);
    this.pen = this.canvas.getContext("2d");
  }

  x(time) {
    return LEFT + ((time - view.zoom.from) / (view.zoom.to - view.zoom.from)) * (this.width - LEFT - RIGHT);
  }

  time(x) {
    return view.zoom.from + ((x - LEFT) / (this.width - LEFT - RIGHT)) * (view.zoom.to - view.zoom.from);
  }

  render() {
    const style = getComputedStyle(this.canvas);
    const colour = (name) => [name, style.getPropertyValue(`--${name}`)];
    this.theme = Object.fromEntries(["ink", "faint", "rule", "track", "card", "bad"].map(colour));
    this.width = this.canvas.clientWidth;
    this.canvas.style.height = `${this.height + AXIS}px`;
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = (this.height + AXIS) * devicePixelRatio;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
    this.drawAxis();
    this.draw();
  }

  drawAxis() {
    const { from, to } = view.zoom;
    const step = tickStep(((to - from) * 80) / Math.max(80, this.width - LEFT));
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
      this.box(this.theme.rule, Math.round(this.x(time)), 0, 1, this.height + 4);
      this.label(step < 86400 ? moment(time) : duration(time), this.x(time), this.height + 14, { align: "center" });
    }
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  label(text, x, y, { align = "right", colour = this.theme.faint, room = LEFT - 10 } = {}) {
    let fitting = text.slice(0, 60);
    while (fitting.length > 1 && this.pen.measureText(fitting).width > room) fitting = `${fitting.slice(0, -2)}…`;
    this.pen.fillStyle = colour;
    this.pen.textAlign = align;
    this.pen.fillText(fitting, x, y);
  }

  withinPlot(draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(LEFT, 0, this.width - LEFT - RIGHT, this.height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }
}

class Timeline extends Chart {
  height = Math.max(48, Math.min(560, nodes.length * 48));

  get rowHeight() {
    return this.height / (view.zoom.bottom - view.zoom.top);
  }

  get gap() {
    return this.rowHeight < 6 ? 0 : Math.min(4, this.rowHeight / 8);
  }

  row(y) {
    return view.zoom.top + y / this.rowHeight;
  }

  draw() {
    const { top, bottom, from, to } = view.zoom;
    const labelEvery = Math.ceil(14 / this.rowHeight);
    for (let row = top; row < bottom; row++) {
      const y = (row - top) * this.rowHeight;
      const middle = y + (labelEvery * this.rowHeight - this.gap) / 2;
      if ((row - top) % labelEvery === 0 && middle < this.height) this.label(nodes[row], LEFT - 8, middle);
      this.box(this.theme.track, LEFT, y, this.width - LEFT - RIGHT, this.rowHeight - this.gap);
    }
    this.withinPlot(() => {
      for (let row = top; row < bottom; row++) {
        for (const bar of bars[row]) {
          if (bar.end >= from && bar.start <= to) this.drawBar(bar, (row - top) * this.rowHeight);
        }
      }
    });
  }

  drawBar({ job, run, start, end, first, last }, rowTop) {
    const slotHeight = (this.rowHeight - this.gap) / SLOTS;
    const x = Math.max(LEFT, this.x(start));
    const y = rowTop + first * slotHeight;
    const trimmed = (length) => (length > 4 ? length - 1 : length);
    const width = Math.max(0.5, trimmed(Math.min(this.width, this.x(end)) - x));
    const height = trimmed((last - first + 1) * slotHeight);
    this.pen.globalAlpha = isPicked(job) ? (run.eviction ? 0.5 : 1) : DIMMED;
    this.box(colourOf(job.clusterQueue), x, y, width, height);
    if (!isPicked(job)) return;
    this.pen.globalAlpha = 1;
    if (run.eviction && width > 4) this.box(this.theme.bad, x + width - 2, y, 2, height);
    if (height >= 13 && width >= 44) {
      this.label(job.name, x + 5, y + height / 2 + 0.5, { align: "left", colour: "#0b1020", room: width - 9 });
    }
  }

  // The nearest, since a bar may be thinner than a pixel.
  at(x, y) {
    const row = Math.floor(this.row(y));
    const slot = (((this.row(y) - row) * this.rowHeight) / (this.rowHeight - this.gap)) * SLOTS;
    const pixelsAway = (bar) =>
      Math.max(0, this.x(bar.start) - x, x - this.x(bar.end)) +
      (Math.max(0, bar.first - slot, slot - bar.last - 1) * this.rowHeight) / SLOTS;
    const bar = nearest(bars[row] ?? [], pixelsAway, 2);
    return bar && describeJob(bar.job, bar.run, nodes[row]);
  }
}

class Usage extends Chart {
  resource = resources[0];

  get uses() {
    return (this.resource?.uses ?? []).filter((use) => isPickedQueue(use.queue));
  }

  // A canvas can be only so tall.
  get rowHeight() {
    return Math.min(this.uses.length > 6 ? 44 : 76, 8000 / this.uses.length);
  }

  get height() {
    return this.uses.length * this.rowHeight;
  }

  draw() {
    this.uses.forEach((use, i) => {
      const floor = (i + 1) * this.rowHeight - 1;
      const y = (value) => floor - (value / (Math.max(use.quota, use.peak) || 1)) * this.rowHeight * 0.85;
      this.label(use.queue, LEFT - 8, floor - this.rowHeight / 2 - 6, { colour: this.theme.ink });
      this.label(`quota ${amount(use.quota)}`, LEFT - 8, floor - this.rowHeight / 2 + 8);
      this.withinPlot(() => {
        this.box(this.theme.rule, LEFT, floor, this.width, 1);
        this.drawArea(use, y);
        for (let x = LEFT; x < this.width; x += 8) this.box(this.theme.ink, x, Math.round(y(use.quota)), 4, 1);
      });
    });
  }

  // A column for each pixel, as high as the most that is used within it.
  drawArea({ queue, steps }, y) {
    const { pen } = this;
    pen.beginPath();
    pen.moveTo(LEFT - 1, y(0));
    for (let x = LEFT - 1, next = 0, level = 0; x < this.width; x++) {
      for (; next < steps.length && steps[next][0] <= this.time(x); next++) level = steps[next][1];
      let most = level;
      for (; next < steps.length && steps[next][0] < this.time(x + 1); next++) most = Math.max(most, (level = steps[next][1]));
      pen.lineTo(x, y(most));
      pen.lineTo(x + 1, y(most));
    }
    pen.lineTo(this.width, y(0));
    pen.fillStyle = pen.strokeStyle = colourOf(queue);
    pen.stroke();
    pen.globalAlpha = 0.45;
    pen.fill();
    pen.globalAlpha = 1;
  }

  at(x, y) {
    const use = this.uses[Math.floor(y / this.rowHeight)];
    if (!use) return undefined;
    const used = use.steps.findLast(([time]) => time <= this.time(x))?.[1] ?? 0;
    const facts = {
      At: moment(Math.round(this.time(x))),
      Uses: `${amount(used)} of ${amount(use.quota)}`,
      Borrows: used > use.quota && amount(used - use.quota),
      Peak: amount(use.peak),
      Mean: amount(use.mean),
    };
    return { title: use.queue, queue: use.queue, facts };
  }
}

class WaitChart extends Chart {
  height = 190;
  longest = outcome.totals.wait?.max || 60;

  y({ wait }) {
    return wait === null ? 6 : this.height - 5 - (wait / this.longest) * (this.height - 26);
  }

  get visible() {
    return jobs.filter(({ submitted }) => submitted >= view.zoom.from && submitted <= view.zoom.to);
  }

  draw() {
    const { pen } = this;
    for (let wait = 0; wait <= this.longest; wait += tickStep(this.longest / 5)) {
      this.box(this.theme.rule, LEFT, Math.round(this.y({ wait })), this.width - LEFT - RIGHT, 1);
      this.label(duration(wait), LEFT - 8, this.y({ wait }));
    }
    const { visible } = this;
    const radius = visible.length > 2000 ? 1.5 : 3.5;
    for (const job of visible) {
      const [x, y] = [this.x(job.submitted), this.y(job)];
      pen.globalAlpha = isPicked(job) ? 0.85 : DIMMED / 2;
      pen.fillStyle = pen.strokeStyle = colourOf(job.clusterQueue);
      pen.beginPath();
      if (job.wait === null) {
        for (const side of [-4, 4]) {
          pen.moveTo(x - 4, y + side);
          pen.lineTo(x + 4, y - side);
        }
        pen.stroke();
      } else {
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  }

  at(x, y) {
    const pixelsAway = (job) => Math.hypot(this.x(job.submitted) - x, this.y(job) - y);
    const job = nearest(this.visible.filter(isPicked), pixelsAway, 10);
    return job && describeJob(job, job.runs.at(-1));
  }
}

function nearest(items, distanceOf, limit) {
  let best;
  let least = limit;
  for (const item of items) {
    const distance = distanceOf(item);
    if (distance <= least) [best, least] = [item, distance];
  }
  return best;
}

function describeJob(job, run, node) {
  const facts = {
    Kind: job.kind,
    Queue: job.queue,
    Priority: job.priority,
    Submitted: moment(job.submitted),
    Waited: job.wait !== null && duration(job.wait),
    Ran: run && `${moment(run.start)} to ${run.end === null ? "for ever" : moment(run.end)}`,
    "Ended by": run?.eviction,
    Evictions: job.evictions,
    Pods: run && `${count(run.nodes.length)} on ${nodesOf(run)}`,
    "This node": run?.nodes.length > 1 && node,
    Reason: job.reason,
  };
  return { title: `${job.namespace}/${job.name}`, queue: job.clusterQueue, facts };
}
