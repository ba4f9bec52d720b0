// Numbers, lengths of time and lists, as text.

const DECIMAL = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** @param {number} number */
export const count = (number) => DECIMAL.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * Only bytes come in millions.
 * @param {number} value
 */
export function amount(value) {
  const power = value < 2 ** 20 ? 0 : Math.min(5, Math.floor(Math.log2(value) / 10));
  return count(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power];
}

/**
 * In its two largest units.
 * @param {number | null | undefined} seconds
 */
export function duration(seconds) {
  if (seconds === null || seconds === undefined) return "–";
  if (seconds < 60) return `${+seconds.toFixed(2)}s`;
  const [large, unit, small, subunit] =
    seconds < 3600 ? [60, "m", 1, "s"] : seconds < 172800 ? [3600, "h", 60, "m"] : [86400, "d", 3600, "h"];
  const rest = Math.floor((seconds % large) / small);
  return Math.floor(seconds / large) + unit + (rest ? rest + subunit : "");
}

/**
 * The first few that differ, and the number of the rest.
 * @param {string[]} names
 */
export function someOf(names) {
  const distinct = [...new Set(names)];
  return distinct.slice(0, 4).join(", ") + (distinct.length > 4 ? ` and ${count(distinct.length - 4)} more` : "");
}
