// GPUs by rack and node. A node is a column, which its jobs fill from below.

import { count, someOf } from "../shared/format.js";
import { DIMMED, Surface } from "../shared/surface.js";
import { colourOf, isPicked, view, zoomTo } from "../shared/view.js";
import { detailsOf } from "./explanation.js";
import { holdsOf, isGpu, sumOf, valueOf } from "./model.js";

// The map takes the first size at which it is no taller than `tallest`. `width` includes the gap to the next node.
const COLUMN_SIZES = [
  ...[30, 26, 23, 20, 18, 16, 14].map((width) => ({ width, height: 128, caption: 20, tallest: 170 })),
  ...[24, 20, 17, 14, 12].map((width) => ({ width, height: 64, caption: 20, tallest: 190 })),
  ...[14, 12, 10, 8].map((width) => ({ width, height: 48, caption: 20, tallest: 310 })),
  ...[7, 6, 5].map((width) => ({ width, height: 24, caption: 18, tallest: 310 })),
  { width: 4, height: 16, caption: 18, tallest: 620 },
  { width: 3, height: 16, caption: 18, tallest: 2000 },
  { width: 3, height: 8, caption: 0, tallest: Infinity },
];
const NARROWEST_CAPTION = 96;

/** @param {BoardNode[]} nodes Sorted by rack. */
function racksOf(nodes) {
  /** @type {Rack[]} */
  const racks = [];
  nodes.forEach(({ rack: name, gpus, used }, row) => {
    if (racks.at(-1)?.name !== name) racks.push({ name, top: row, bottom: row, rows: [], gpus: 0, used: 0 });
    const rack = racks[racks.length - 1];
    rack.bottom++;
    rack.gpus += gpus;
    rack.used += used;
    if (gpus > 0) rack.rows.push(row);
  });
  return racks.filter(({ gpus }) => gpus > 0);
}

/**
 * The board gives a job's GPUs in all, so they are dealt to its pods by their shares.
 * @param {Board} board
 */
function usesOfEachNode({ nodes, running }) {
  const uses = nodes.map(() => /** @type {GpuUse[]} */ ([]));
  const unclaimed = nodes.map(({ used }) => used);
  /** @param {[number, number]} pod */
  const weightOf = ([row, share]) => share * (nodes[row]?.gpus ?? 0);
  for (const job of running) {
    const held = sumOf(job.holds, ({ resource, amount }) => (isGpu(resource) ? valueOf(amount) : 0));
    const scale = Math.min(1, held / sumOf(job.pods, weightOf));
    for (const pod of job.pods) {
      const [row] = pod;
      const gpus = Math.min(unclaimed[row], Math.round(weightOf(pod) * scale));
      if (!(gpus > 0)) continue;
      uses[row].push({ job, gpus });
      unclaimed[row] -= gpus;
    }
  }
  unclaimed.forEach((gpus, row) => gpus > 0 && uses[row].push({ gpus }));
  return uses;
}

export class GpuMap extends Surface {
  /** @type {BoardNode[]} */
  nodes = [];
  /** @type {Rack[]} */
  racks = [];
  /** @type {GpuUse[][]} */
  uses = [];
  size = COLUMN_SIZES[0];
  /**
   * The corner of each rack's caption, and how its nodes wrap.
   * @type {(Point & {rack: Rack, width: number, across: number})[]}
   */
  blocks = [];

  /** @param {Board} board */
  load(board) {
    this.nodes = board.nodes;
    this.racks = racksOf(board.nodes);
    this.uses = usesOfEachNode(board);
  }

  get pitch() {
    return this.size.height + Math.ceil(this.size.height / 12) + 1;
  }

  arrange() {
    let height = 0;
    for (this.size of COLUMN_SIZES) {
      height = this.flowRacks();
      if (height <= this.size.tallest) break;
    }
    return height;
  }

  /** Sets the racks like words in lines, and returns their height. */
  flowRacks() {
    const { width: step, caption } = this.size;
    let [x, y, bottom] = [0, 0, 0];
    this.blocks = this.racks.map((rack) => {
      const across = Math.max(1, Math.min(rack.rows.length, Math.floor(this.width / step)));
      const width = Math.max(across * step, caption ? NARROWEST_CAPTION : 0);
      if (x > 0 && x + width > this.width) [x, y] = [0, bottom];
      const block = { rack, x, y, width, across };
      x += width + (caption ? Math.max(10, step * 0.75) : step);
      bottom = Math.max(bottom, y + caption + Math.ceil(rack.rows.length / across) * this.pitch);
      return block;
    });
    return bottom;
  }

  draw() {
    const { width: step, caption } = this.size;
    for (const { rack, x, y, width, across } of this.blocks) {
      if (caption) this.drawCaption(rack, x, y + caption / 2 + 1, width - this.seam);
      rack.rows.forEach((row, i) => {
        this.drawNode(row, x + (i % across) * step, y + caption + Math.floor(i / across) * this.pitch);
      });
    }
  }

  get seam() {
    return Math.ceil(this.size.width / 10);
  }

  /** @param {Rack} rack @param {number} x @param {number} y @param {number} width */
  drawCaption({ name, used, gpus }, x, y, width) {
    const use = `${count(used)} / ${count(gpus)}`;
    const room = width - this.pen.measureText(use).width - 6;
    this.label(name ?? (this.racks.length > 1 ? "no rack" : "nodes"), x, y, { colour: this.theme.ink, room });
    this.label(use, x + width, y, { align: "right" });
  }

  /** @param {number} row @param {number} x @param {number} y */
  drawNode(row, x, y) {
    const { gpus, held, schedulable } = this.nodes[row];
    const [width, height] = [this.size.width - this.seam, this.size.height];
    const cell = height / gpus;
    const seam = cell >= 5 ? 1 : 0;
    let level = 0;
    /** @param {number} taken @returns {[number, number, number, number]} */
    const stack = (taken) => {
      const fitting = Math.min(taken, gpus - level);
      level += fitting;
      return [x, y + height - level * cell, width, fitting * cell];
    };
    this.box(this.theme.rule, x, y, width, height);
    if (!schedulable) this.box(this.stripes(this.theme.bad, false), x, y, width, height);
    /** @type {ReturnType<typeof stack>[]} */
    const selected = [];
    for (const { job, gpus: taken } of this.uses[row]) {
      const area = stack(taken);
      const picked = job ? isPicked(job) : !view.queue && !view.search;
      this.box(colourOf(job?.clusterQueue ?? null), ...area, picked ? 1 : DIMMED);
      if (job && job.key === view.selected) selected.push(area);
    }
    if (held > 0) this.box(this.stripes(this.theme.faint), ...stack(held));
    for (let i = 1; seam && i < gpus; i++) this.box(this.theme.card, x, Math.round(y + i * cell), width, seam);
    for (const area of selected) this.outline(this.theme.ink, ...area, { line: 1.5 });
  }

  /** @param {Point} point */
  at({ x, y }) {
    const block = this.blocks.filter((each) => x >= each.x && x < each.x + each.width && y >= each.y).at(-1);
    if (!block) return undefined;
    const below = y - block.y - this.size.caption;
    if (below < 0) return this.describeRack(block.rack);
    const column = Math.floor((x - block.x) / this.size.width);
    const row = block.rack.rows[Math.floor(below / this.pitch) * block.across + column];
    if (column >= block.across || row === undefined) return undefined;
    return this.describeNode(block.rack, row, 1 - (below % this.pitch) / this.size.height);
  }

  /** @param {Rack} rack @returns {Details} */
  describeRack({ name, top, bottom, rows, gpus, used }) {
    const idle = rows.map((row) => this.nodes[row]).filter((node) => node.schedulable && node.used + node.held === 0);
    const facts = {
      GPUs: `${count(used)} of ${count(gpus)} in use`,
      Nodes: count(rows.length),
      "Wholly free": someOf(idle.map((node) => node.name)) || "none",
    };
    return { title: name ?? "Nodes in no rack", facts, onClick: () => zoomTo({ top, bottom }) };
  }

  /**
   * `level` is 0 at the foot of the column, and 1 at its top.
   * @param {Rack} rack @param {number} row @param {number} level @returns {Details}
   */
  describeNode({ name: rack, top, bottom }, row, level) {
    const { name, gpus, used, held, schedulable } = this.nodes[row];
    const facts = {
      Rack: rack,
      GPUs: `${count(used)} of ${count(gpus)} in use`,
      Held: held > 0 && `${count(held)} for pods that do not exist yet`,
      State: !schedulable && "unschedulable",
    };
    let reached = 0;
    const job = this.uses[row].find((use) => (reached += use.gpus) >= level * gpus)?.job;
    if (job) return detailsOf(job, { Holds: holdsOf(job), Node: name, ...facts });
    return { title: name, facts, onClick: () => zoomTo({ top, bottom }) };
  }
}
