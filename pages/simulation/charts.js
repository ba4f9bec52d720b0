// A run's use of quota and its waits, on scales that suit every run.

import { Chart, tickStep } from "../shared/chart.js";
import { selectById } from "../shared/dom.js";
import { amount, duration } from "../shared/format.js";
import { DIMMED, nearest } from "../shared/surface.js";
import { colourOf, isPicked, isPickedQueue } from "../shared/view.js";
import { describeJob, moment, outcomes, resources } from "./model.js";

export class UsageChart extends Chart {
  /** @type {QuotaRows["rows"]} */
  rows = [];
  rowHeight = 0;

  /** @param {HTMLElement} canvas @param {number} run */
  constructor(canvas, run) {
    super(canvas);
    this.run = run;
  }

  arrangePlot() {
    this.rows = resources[selectById("resource").selectedIndex].rows.filter(({ queue }) => isPickedQueue(queue));
    // A canvas can be only so tall.
    this.rowHeight = Math.min(this.rows.length > 6 ? 44 : 76, 8000 / this.rows.length);
    return this.rows.length * this.rowHeight;
  }

  drawPlot() {
    this.rows.forEach(({ queue, most, uses }, i) => {
      const use = uses[this.run];
      const floor = (i + 1) * this.rowHeight - 1;
      /** @param {number} value */
      const y = (value) => floor - (value / (most || 1)) * this.rowHeight * 0.85;
      this.labelRow(queue, floor - this.rowHeight / 2 - 6, this.theme.ink);
      this.labelRow(use ? `quota ${amount(use.quota)}` : "no quota", floor - this.rowHeight / 2 + 8);
      this.withinPlot(() => {
        this.box(this.theme.rule, this.left, floor, this.width, 1);
        if (!use) return;
        this.drawArea(queue, use, y);
        for (let x = this.left; x < this.width; x += 8) this.box(this.theme.ink, x, Math.round(y(use.quota)), 4, 1);
      });
    });
  }

  /**
   * A column for each pixel, as high as the most that is used within it.
   * @param {string} queue @param {Use} use @param {(value: number) => number} y
   */
  drawArea(queue, { steps }, y) {
    const { pen } = this;
    pen.beginPath();
    pen.moveTo(this.left - 1, y(0));
    for (let x = this.left - 1, next = 0, level = 0; x < this.width; x++) {
      for (; next < steps.length && steps[next][0] <= this.time(x); next++) level = steps[next][1];
      let most = level;
      for (; next < steps.length && steps[next][0] < this.time(x + 1); next++) {
        level = steps[next][1];
        most = Math.max(most, level);
      }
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

  /** @param {Point} point */
  inPlot({ x, y }) {
    const row = this.rows[Math.floor(y / this.rowHeight)];
    const use = row?.uses[this.run];
    if (!use) return undefined;
    const used = use.steps.filter(([time]) => time <= this.time(x)).at(-1)?.[1] ?? 0;
    const facts = {
      At: moment(Math.round(this.time(x))),
      Uses: `${amount(used)} of ${amount(use.quota)}`,
      Borrows: used > use.quota && amount(used - use.quota),
      Peak: amount(use.peak),
      Mean: amount(use.mean),
    };
    return { title: row.queue, queue: row.queue, facts };
  }
}

export class WaitChart extends Chart {
  longest = Math.max(...outcomes.map(({ totals }) => totals.wait?.max ?? 0)) || 60;

  /** @param {HTMLElement} canvas @param {SimulatedJob[]} jobs */
  constructor(canvas, jobs) {
    super(canvas);
    this.jobs = jobs;
  }

  arrangePlot() {
    return 190;
  }

  /** @param {number | null} wait */
  y(wait) {
    return wait === null ? 6 : this.height - 5 - (wait / this.longest) * (this.height - 26);
  }

  get visible() {
    return this.jobs.filter(({ submitted }) => submitted >= this.frame.from && submitted <= this.frame.to);
  }

  drawPlot() {
    for (let wait = 0; wait <= this.longest; wait += tickStep(this.longest / 5)) {
      this.box(this.theme.rule, this.left, Math.round(this.y(wait)), this.right - this.left, 1);
      this.labelRow(duration(wait), this.y(wait));
    }
    const { visible } = this;
    for (const job of visible) this.drawMark(job, visible.length > 2000 ? 1.5 : 3.5);
  }

  /** @param {SimulatedJob} job @param {number} radius */
  drawMark(job, radius) {
    const { pen } = this;
    const [x, y] = [this.x(job.submitted), this.y(job.wait)];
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

  /** @param {Point} point */
  inPlot({ x, y }) {
    /** @param {SimulatedJob} job */
    const pixelsAway = (job) => Math.hypot(this.x(job.submitted) - x, this.y(job.wait) - y);
    const job = nearest(this.visible.filter(isPicked), pixelsAway, 10);
    return job && describeJob(job, job.runs.at(-1));
  }
}
