// A surface with the time axis that all charts share, which the pointer and the keys zoom.

import { byId } from "./dom.js";
import { Surface } from "./surface.js";
import { change, frame, view, zoomTo } from "./view.js";

const AXIS = 22;
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/**
 * A round number of seconds.
 * @param {number} least
 */
export const tickStep = (least) =>
  TICKS.find((step) => step >= least) ?? 86400 * 2 ** Math.ceil(Math.log2(least / 86400));

/** @param {number} value @param {number} least @param {number} most */
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/** @type {Record<string, {rows?: boolean, scale?: number, shift?: number}>} */
const MOVES = {
  "+": { scale: 0.5 },
  "=": { scale: 0.5 },
  "-": { scale: 2 },
  ArrowLeft: { shift: -0.25 },
  ArrowRight: { shift: 0.25 },
  "]": { rows: true, scale: 0.5 },
  "[": { rows: true, scale: 2 },
  ArrowUp: { rows: true, shift: -0.25 },
  ArrowDown: { rows: true, shift: 0.25 },
};

/**
 * The zoom after a key, or nothing if the key would not change it.
 * @param {string} key
 */
function zoomAfter(key) {
  if (!(key in MOVES)) return undefined;
  const { rows, scale = 1, shift = 0 } = MOVES[key];
  const [low, high] = /** @type {(keyof Frame)[]} */ (rows ? ["top", "bottom"] : ["from", "to"]);
  const [shown, { whole }] = [frame(), view];
  const before = shown[high] - shown[low];
  const size = clamp(Math.ceil(before * scale), 1, whole[high] - whole[low]);
  const step = Math.sign(shift) * Math.ceil(Math.abs(shift) * size);
  const showsNow = !rows && view.now >= shown.from && view.now <= shown.to;
  const pivot = showsNow ? (view.now - shown.from) / before : 0.5;
  const start = clamp(shown[low] + Math.round((before - size) * pivot) + step, whole[low], whole[high] - size);
  if (start === shown[low] && size === before) return undefined;
  const zoom = { ...view.zoom, [low]: start, [high]: start + size };
  if (size === whole[high] - whole[low]) for (const side of [low, high]) delete zoom[side];
  return zoom;
}

/** A subclass has `arrangePlot`, `drawPlot` and `inPlot`. */
export class Chart extends Surface {
  frame = frame();
  // The plot's edges. The labels of rows stand to its left, and the axis below it.
  left = 0;
  right = 0;
  height = 0;
  // False for a chart that stands right below another.
  hasAxis = true;

  /** @param {HTMLElement} canvas */
  constructor(canvas) {
    super(canvas);
    canvas.tabIndex = 0;
    canvas.classList.add("chart");
    canvas.ondblclick = () => change({ zoom: {} });
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      const zoom = event.key === "0" ? {} : zoomAfter(event.key);
      if (!zoom) return;
      event.preventDefault();
      change({ zoom });
    };
  }

  /**
   * Returns the plot's height.
   * @returns {number}
   */
  arrangePlot() {
    return 0;
  }

  drawPlot() {}

  /** @param {Point} _point @returns {Details | undefined} */
  inPlot(_point) {
    return undefined;
  }

  /**
   * The rows between two heights, if the chart's rows are nodes.
   * @param {number} _top @param {number} _bottom
   */
  rowsBetween(_top, _bottom) {
    return /** @type {Partial<Frame> | undefined} */ (undefined);
  }

  /** @param {number} time */
  x(time) {
    return this.left + ((time - this.frame.from) / (this.frame.to - this.frame.from)) * (this.right - this.left);
  }

  /** @param {number} x */
  time(x) {
    return this.frame.from + ((x - this.left) / (this.right - this.left)) * (this.frame.to - this.frame.from);
  }

  arrange() {
    this.frame = frame();
    this.left = this.width < 520 ? 68 : 112;
    this.right = this.width - 14;
    this.height = this.arrangePlot();
    return this.height + (this.hasAxis ? AXIS : 0);
  }

  draw() {
    this.drawAxis();
    this.drawPlot();
    this.drawNow();
  }

  /** @param {Point} point */
  at(point) {
    return point.x >= this.left - 4 && point.y < this.height ? this.inPlot(point) : undefined;
  }

  drawAxis() {
    const { from, to } = this.frame;
    const { offset, tick } = view.clock;
    const step = tickStep(((to - from) * 80) / Math.max(80, this.width - this.left));
    for (let time = Math.ceil((from + offset) / step) * step - offset; time <= to; time += step) {
      const x = this.x(time);
      this.box(this.theme.rule, Math.round(x), 0, 1, this.height + 4);
      if (Math.abs(x - this.x(view.now)) > 36) this.label(tick(time, step), x, this.height + 14, { align: "center" });
    }
  }

  drawNow() {
    if (view.now < this.frame.from || view.now > this.frame.to) return;
    const x = Math.round(this.x(view.now));
    this.box(this.theme.ink, x - 1, 0, 2, this.height + 6);
    this.label("now", x, this.height + 14, { align: "center", colour: this.theme.ink });
  }

  /**
   * Cut at the front, since the names of nodes differ at the end.
   * @param {string} text @param {number} y
   */
  labelRow(text, y, colour = this.theme.faint) {
    let fitting = text.slice(-40);
    while (this.pen.measureText(fitting).width > this.left - 10) fitting = `…${fitting.slice(2)}`;
    this.label(fitting, this.left - 8, y, { align: "right", colour });
  }

  /** @param {() => void} draw */
  withinPlot(draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(this.left, 0, this.right - this.left, this.height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  /**
   * A drag that is not level picks nodes as well.
   * @param {Point[]} corners
   */
  dragged(...corners) {
    const [left, right] = corners.map(({ x }) => clamp(x, this.left, this.right)).sort((a, b) => a - b);
    const [top, bottom] = corners.map(({ y }) => clamp(y, 0, this.height)).sort((a, b) => a - b);
    const rows = bottom - top > 24 ? this.rowsBetween(top, bottom) : undefined;
    return { left, right, rows, top: rows ? top : 0, bottom: rows ? bottom : this.height };
  }

  /** @param {PointerEvent} event */
  move(event) {
    super.move(event);
    if (!this.anchor) return;
    const { left, right, top, bottom } = this.dragged(this.anchor, this.pointOf(event));
    const origin = this.canvas.getBoundingClientRect();
    const box = { left: origin.left + left, top: origin.top + top, width: right - left, height: bottom - top };
    for (const [side, pixels] of Object.entries(box)) byId("band").style.setProperty(side, `${pixels}px`);
    byId("band").hidden = right - left < 6;
  }

  /** @param {PointerEvent} event */
  release(event) {
    const box = this.anchor && this.dragged(this.anchor, this.pointOf(event));
    super.release(event);
    if (!box || box.right - box.left < 6) return;
    const from = this.time(box.left);
    zoomTo({ from, to: Math.max(this.time(box.right), from + 1), ...box.rows });
  }

  letGo() {
    super.letGo();
    byId("band").hidden = true;
  }
}
