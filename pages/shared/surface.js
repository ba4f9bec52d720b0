// A canvas in the page's theme, with a tooltip.

import { byId, element, term, withSwatch } from "./dom.js";

// The opacity of what the reader has not picked.
export const DIMMED = 0.15;

/**
 * @template Item
 * @param {Item[]} items @param {(item: Item) => number} distanceOf @param {number} limit
 */
export function nearest(items, distanceOf, limit) {
  let best;
  let least = limit;
  for (const item of items) {
    const distance = distanceOf(item);
    if (distance <= least) [best, least] = [item, distance];
  }
  return best;
}

/** @param {Details | undefined} details @param {MouseEvent} event */
function showTip(details, { clientX, clientY }) {
  const tip = byId("tip");
  tip.hidden = !details;
  if (!details) return;
  const { title, queue, facts } = details;
  const terms = Object.entries(facts).flatMap(([name, value]) => (value ? term([name, String(value)]) : []));
  const heading = element("strong", {}, queue === undefined ? title : withSwatch(queue, title));
  tip.replaceChildren(heading, element("dl", {}, ...terms));
  /** @param {number} point @param {number} size @param {number} edge */
  const beside = (point, size, edge) => `${Math.max(4, point + size + 20 > edge ? point - size - 14 : point + 14)}px`;
  tip.style.left = "0";
  tip.style.top = beside(clientY, tip.offsetHeight, innerHeight);
  tip.style.left = beside(clientX, tip.offsetWidth, innerWidth);
}

/**
 * Diagonal stripes, at the screen's resolution.
 * @param {string} colour @param {boolean} rising
 */
function stripedTile(colour, rising) {
  const size = Math.round(6 * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  for (const x of [-size, 0, size]) {
    pen.moveTo(x, rising ? size : 0);
    pen.lineTo(x + size, rising ? 0 : size);
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: (rising ? 1.6 : 1) * devicePixelRatio, lineCap: "square" });
  pen.stroke();
  return tile;
}

/** A subclass has `arrange`, `draw` and `at`. */
export class Surface {
  width = 0;
  /** @type {Record<string, string>} */
  theme = {};
  /** @type {Map<string, CanvasPattern>} */
  patterns = new Map();
  /**
   * Where the button went down, while it is.
   * @type {Point | undefined}
   */
  anchor;

  /** @param {HTMLElement} canvas */
  constructor(canvas) {
    this.canvas = /** @type {HTMLCanvasElement} */ (canvas);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => this.letGo();
    canvas.onpointerleave = (event) => showTip(undefined, event);
  }

  /**
   * Fits the content to `width`, and returns the height that it needs.
   * @returns {number}
   */
  arrange() {
    return 0;
  }

  draw() {}

  /** @param {Point} _point @returns {Details | undefined} */
  at(_point) {
    return undefined;
  }

  render() {
    const { canvas, pen } = this;
    this.width = canvas.clientWidth;
    if (this.width === 0) return;
    const style = getComputedStyle(canvas);
    for (const name of ["ink", "faint", "rule", "track", "card", "bad"]) {
      this.theme[name] = style.getPropertyValue(`--${name}`);
    }
    const height = this.arrange();
    canvas.style.height = `${height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.patterns.clear();
    this.draw();
  }

  /** @param {string | CanvasPattern} paint @param {number} x @param {number} y @param {number} w @param {number} h */
  box(paint, x, y, w, h, opacity = 1) {
    this.pen.globalAlpha = opacity;
    this.pen.fillStyle = paint;
    this.pen.fillRect(x, y, w, h);
    this.pen.globalAlpha = 1;
  }

  /**
   * Within the box.
   * @param {string} colour @param {number} x @param {number} y @param {number} w @param {number} h
   */
  outline(colour, x, y, w, h, { line = 1, dashed = false } = {}) {
    this.pen.save();
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: line });
    this.pen.setLineDash(dashed ? [3, 2] : []);
    this.pen.strokeRect(x + line / 2, y + line / 2, Math.max(0.1, w - line), Math.max(0.1, h - line));
    this.pen.restore();
  }

  /** @param {string} colour */
  stripes(colour, rising = true) {
    const key = `${colour} ${rising}`;
    let pattern = this.patterns.get(key);
    if (!pattern) {
      pattern = /** @type {CanvasPattern} */ (this.pen.createPattern(stripedTile(colour, rising), "repeat"));
      pattern.setTransform(new DOMMatrix().scale(1 / devicePixelRatio));
      this.patterns.set(key, pattern);
    }
    return pattern;
  }

  /**
   * Cut to `room` pixels. A `backed` label covers what is behind it, and must be aligned to the left.
   * @param {string} text @param {number} x @param {number} y
   * @param {{align?: CanvasTextAlign, colour?: string, room?: number, backed?: boolean}} options
   */
  label(text, x, y, { align = "left", colour = this.theme.faint, room = Infinity, backed = false } = {}) {
    const { pen } = this;
    let fitting = text.slice(0, 60);
    while (fitting.length > 1 && pen.measureText(fitting).width > room) fitting = `${fitting.slice(0, -2)}…`;
    if (backed) this.box(this.theme.card, x - 3, y - 6, pen.measureText(fitting).width + 6, 11, 0.9);
    pen.fillStyle = colour;
    pen.textAlign = align;
    pen.fillText(fitting, x, y);
  }

  /** @param {MouseEvent} event @returns {Point} */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    this.anchor = this.pointOf(event);
    if (event.isTrusted) this.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const details = this.anchor ? undefined : this.at(this.pointOf(event));
    this.canvas.style.cursor = details?.onClick ? "pointer" : "";
    showTip(details, event);
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { anchor } = this;
    const { x, y } = this.pointOf(event);
    this.letGo();
    showTip(undefined, event);
    if (anchor && Math.hypot(x - anchor.x, y - anchor.y) < 6) this.at(anchor)?.onClick?.();
  }

  letGo() {
    this.anchor = undefined;
  }
}
