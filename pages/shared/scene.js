// A timeline's content: rows, and the spans that share each.

// A row has this many slots, which halves, thirds and eighths all divide.
export const SLOTS = 24;

/**
 * The first free slots, side by side if there are such. Very many small pods have to share some.
 * @param {number[]} busyUntil @param {number} wanted @param {number} start
 */
function takeSlots(busyUntil, wanted, start) {
  for (let slot = 0, stretch = 0; slot < SLOTS; slot++) {
    stretch = busyUntil[slot] <= start ? stretch + 1 : 0;
    if (stretch === wanted) return Array.from({ length: wanted }, (_, i) => slot - wanted + 1 + i);
  }
  /** @param {number} slot */
  const freeAt = (slot) => Math.max(busyUntil[slot], start);
  const soonest = [...busyUntil.keys()].sort((a, b) => freeAt(a) - freeAt(b) || a - b);
  return soonest.slice(0, wanted).sort((a, b) => a - b);
}

/** @param {Tenancy[]} tenancies */
function layOut(tenancies) {
  const busyUntil = new Array(SLOTS).fill(-Infinity);
  /** @type {Bar[]} */
  const bars = [];
  for (const { span, share } of tenancies.sort((a, b) => a.span.start - b.span.start || b.share - a.share)) {
    /** @type {Bar | undefined} */
    let bar;
    for (const slot of takeSlots(busyUntil, Math.max(1, Math.floor(share * SLOTS + 0.1)), span.start)) {
      busyUntil[slot] = Math.max(busyUntil[slot], span.end);
      if (bar?.last === slot - 1) bar.last = slot;
      else bars.push((bar = { span, first: slot, last: slot }));
    }
  }
  return bars;
}

export class Scene {
  /**
   * Laid out only once a row is drawn, since few of 5,000 are.
   * @type {Bar[][]}
   */
  laidOut = [];

  /** @param {string[]} names @param {ReservedRows[]} reservations */
  constructor(names, reservations = [], rowsAreNodes = true) {
    this.names = names;
    this.reservations = reservations;
    this.rowsAreNodes = rowsAreNodes;
    /** @type {Tenancy[][]} */
    this.tenancies = names.map(() => []);
  }

  /**
   * A pod is a row, which may be unknown, and a share of it.
   * @param {Span} span @param {[number, number][]} pods
   */
  place(span, pods) {
    for (const [row, share] of pods) this.tenancies[row]?.push({ span, share });
  }

  /** @param {number} row */
  bars(row) {
    return (this.laidOut[row] ??= layOut(this.tenancies[row]));
  }
}
