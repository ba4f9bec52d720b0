// Jobs and Reservations on nodes, over time.

import { Chart } from "./chart.js";
import { count } from "./format.js";
import { SLOTS, Scene } from "./scene.js";
import { DIMMED, nearest } from "./surface.js";
import { colourOf, isPicked, view } from "./view.js";

const THINNEST_ROW = 2;
const INK_ON_BARS = "#0b1020";

/**
 * Leaves a seam between neighbours that are large enough for one.
 * @param {number} length
 */
const trimmed = (length) => (length > 4 ? length - 1 : length);

/** @param {{span: Span}} part */
const isSought = ({ span }) => span.job.key === view.selected || (view.search !== "" && isPicked(span.job));

/** @param {Tenancy} tenancy */
const isBooking = ({ span }) => span.look === "booked";

export class Timeline extends Chart {
  scene = new Scene([]);
  /**
   * The scene's row on each line.
   * @type {number[]}
   */
  lines = [];
  // The number of rows that one line stands for.
  stride = 1;
  lineHeight = 0;
  gap = 0;

  /** @param {HTMLElement} canvas @param {{rowHeight: number, tallest: number}} size */
  constructor(canvas, size) {
    super(canvas);
    this.size = size;
  }

  arrangePlot() {
    const rows = this.scene.names.length;
    if (!this.scene.rowsAreNodes) Object.assign(this.frame, { top: 0, bottom: rows });
    const { top, bottom } = this.frame;
    const height = Math.min(this.size.tallest, Math.max(1, rows) * this.size.rowHeight);
    this.stride = Math.max(1, Math.ceil(((bottom - top) * THINNEST_ROW) / height));
    this.lines = [];
    for (let row = top; row < bottom; row += this.stride) this.lines.push(this.mostTelling(row));
    this.lineHeight = height / Math.max(1, this.lines.length);
    this.gap = this.lineHeight < 6 ? 0 : Math.min(4, this.lineHeight / 8);
    return height;
  }

  /**
   * The row to draw for those of one line, so that no booking or sought job is lost.
   * @param {number} first
   */
  mostTelling(first) {
    if (this.stride === 1) return first;
    const group = this.scene.tenancies.slice(first, Math.min(this.frame.bottom, first + this.stride));
    const sought = group.findIndex((row) => row.some(isSought));
    return first + Math.max(0, sought >= 0 ? sought : group.findIndex((row) => row.some(isBooking)));
  }

  /** @param {number} top @param {number} bottom */
  rowsBetween(top, bottom) {
    if (!this.scene.rowsAreNodes || this.lines.length === 0) return undefined;
    /** @param {number} line */
    const rowOf = (line) => Math.min(this.frame.bottom, this.frame.top + line * this.stride);
    return { top: rowOf(Math.floor(top / this.lineHeight)), bottom: rowOf(Math.ceil(bottom / this.lineHeight)) };
  }

  drawPlot() {
    this.drawTracks();
    this.withinPlot(() => {
      this.lines.forEach((row, line) => {
        for (const bar of this.scene.bars(row)) if (this.shows(bar.span)) this.drawBar(bar, line);
      });
      for (const reserved of this.scene.reservations) if (this.shows(reserved)) this.drawReservation(reserved);
    });
    if (this.stride > 1) this.label(`1 node in ${count(this.stride)}`, 0, this.height + 14, { room: this.left - 20 });
  }

  /** @param {{start: number, end: number}} stretch */
  shows({ start, end }) {
    return end >= this.frame.from && start <= this.frame.to;
  }

  /**
   * The left edge and the width, cut a little outside the plot.
   * @param {{start: number, end: number}} stretch
   */
  across({ start, end }) {
    const x = Math.max(this.left - 2, this.x(start));
    return [x, Math.max(0.5, trimmed(Math.min(this.width, this.x(end)) - x))];
  }

  drawTracks() {
    const { lineHeight, gap } = this;
    const labelEvery = Math.ceil((lineHeight < 14 ? 17 : 14) / lineHeight);
    this.lines.forEach((row, line) => {
      const y = line * lineHeight;
      const middle = y + Math.max(line === 0 ? 5 : 0, (lineHeight - gap) / 2);
      if (line % labelEvery === 0 && middle < this.height - 4) this.labelRow(this.scene.names[row], middle);
      this.box(this.theme.track, this.left, y, this.right - this.left, lineHeight - gap);
    });
  }

  /** @param {Bar} bar @param {number} line */
  drawBar({ span, first, last }, line) {
    const slotHeight = (this.lineHeight - this.gap) / SLOTS;
    const [x, width] = this.across(span);
    const y = line * this.lineHeight + first * slotHeight;
    const height = Math.max(isSought({ span }) ? THINNEST_ROW : 0, trimmed((last - first + 1) * slotHeight));
    if (!isPicked(span.job)) this.box(colourOf(span.job.clusterQueue), x, y, width, height, DIMMED);
    else if (span.look === "running" || span.look === "evicted") this.drawRun(span, x, y, width, height);
    else this.drawPlan(span, x, y, width, height);
    if (span.job.key === view.selected) this.outline(this.theme.ink, x, y, width, height, { line: 1.5 });
  }

  /**
   * Solid until now, paler until its expected end, and palest from there to its time limit.
   * @param {Span} span @param {number} x @param {number} y @param {number} width @param {number} height
   */
  drawRun({ job, look, expectedEnd = Infinity }, x, y, width, height) {
    const colour = colourOf(job.clusterQueue);
    /** @param {number} time */
    const until = (time) => Math.min(width, Math.max(0, this.x(time) - x));
    const [past, expected] = [until(view.now), until(Math.max(view.now, expectedEnd))];
    if (past > 0) this.box(colour, x, y, past, height, look === "evicted" ? 0.5 : 1);
    if (expected > past) this.box(colour, x + past, y, expected - past, height, 0.74);
    if (width > expected) this.box(colour, x + expected, y, width - expected, height, 0.25);
    if (look === "evicted" && width > 4) this.box(this.theme.bad, x + width - 2, y, 2, height);
    this.labelBar(job.name, x, y, expected, height, { colour: INK_ON_BARS });
  }

  /** @param {Span} span @param {number} x @param {number} y @param {number} width @param {number} height */
  drawPlan({ job, look }, x, y, width, height) {
    const colour = colourOf(job.clusterQueue);
    const backed = look === "booked";
    this.box(backed ? this.stripes(colour) : colour, x, y, width, height, backed ? 0.9 : 0.18);
    if (height >= 4) this.outline(colour, x, y, width, height, { dashed: look === "expected" });
    this.labelBar(job.name, x, y, width, height, { colour: this.theme.ink, backed });
  }

  /**
   * @param {string} text @param {number} x @param {number} y @param {number} width @param {number} height
   * @param {{colour: string, backed?: boolean}} options
   */
  labelBar(text, x, y, width, height, options) {
    if (!text || height < 12 || width < 44) return;
    const [left, right, now] = [Math.max(x, this.left), Math.min(this.right, x + width), this.x(view.now)];
    // The line for now must not cross the text, which takes the wider side of it unless it fits before.
    const crossed = now > left && now < Math.min(right, left + this.pen.measureText(text).width + 9);
    const [from, to] = !crossed ? [left, right] : now - left > right - now ? [left, now] : [now, right];
    if (to - from >= 30) this.label(text, from + 5, y + height / 2 + 0.5, { ...options, room: to - from - 9 });
  }

  /**
   * A box for each run of neighbouring lines.
   * @param {ReservedRows} reserved
   */
  drawReservation(reserved) {
    const { top, bottom } = this.frame;
    const rows = reserved.rows.filter((row) => row >= top && row < bottom);
    const lines = new Set(rows.map((row) => Math.floor((row - top) / this.stride)));
    const [x, width] = this.across(reserved);
    for (const first of lines) {
      if (lines.has(first - 1)) continue;
      let end = first;
      while (lines.has(end)) end++;
      const [y, height] = [first * this.lineHeight, trimmed((end - first) * this.lineHeight - this.gap)];
      this.box(this.stripes(this.theme.faint, false), x, y, width, height, 0.55);
      this.outline(this.theme.faint, x, y, width, height);
      this.labelBar(reserved.name, x, y, width, height, { colour: this.theme.ink, backed: true });
    }
  }

  /**
   * The nearest bar, since one may be thinner than a pixel, or else a Reservation.
   * @param {Point} point
   */
  inPlot({ x, y }) {
    const line = Math.floor(y / this.lineHeight);
    const row = this.lines[line];
    if (row === undefined) return undefined;
    const slotHeight = (this.lineHeight - this.gap) / SLOTS;
    const slot = (y - line * this.lineHeight) / slotHeight;
    /** @param {{start: number, end: number}} stretch */
    const aside = ({ start, end }) => Math.max(0, this.x(start) - x, x - this.x(end));
    /** @param {Bar} bar */
    const pixelsAway = ({ span, first, last }) => aside(span) + Math.max(0, first - slot, slot - last - 1) * slotHeight;
    const bar = nearest(this.scene.bars(row), pixelsAway, 2);
    if (bar) return bar.span.describe(this.scene.names[row]);
    const reserved = this.scene.reservations.find((each) => aside(each) === 0 && each.rows.includes(row));
    return reserved && { title: `Reservation ${reserved.name}`, facts: reserved.facts() };
  }
}
