// Times in the reader's zone. "Now" is the board's, so a browser with a wrong clock shows the same.

import { duration } from "../shared/format.js";
import { view } from "../shared/view.js";

const HOUR_AND_MINUTE = /** @type {const} */ ({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const TO_THE_MINUTE = new Intl.DateTimeFormat("en", HOUR_AND_MINUTE);
const TO_THE_SECOND = new Intl.DateTimeFormat("en", { ...HOUR_AND_MINUTE, second: "2-digit" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/** @param {Timestamp | null} timestamp */
export const secondsOf = (timestamp) => (timestamp === null ? undefined : Date.parse(timestamp) / 1000);

/** @param {number} time */
export const exactly = (time) => TO_THE_SECOND.format(time * 1000);

/** @param {number} time @param {number} step */
function tickAt(time, step) {
  const text = step < 60 ? exactly(time) : TO_THE_MINUTE.format(time * 1000);
  return step >= 86400 || text === "00:00" ? DAY.format(time * 1000) : text;
}

/** @param {number} now @returns {Clock} */
export const clockAt = (now) => ({ offset: -60 * new Date(now * 1000).getTimezoneOffset(), tick: tickAt });

/**
 * In whole minutes from the first on, so that a table does not flicker with seconds.
 * @param {number} seconds
 */
export const roughly = (seconds) => duration(seconds < 60 ? Math.max(0, Math.round(seconds)) : seconds - seconds % 60);

/** @param {Timestamp | null} since */
export const age = (since) => (since === null ? "–" : roughly(view.now - Number(secondsOf(since))));

/**
 * Such as "14:30, in 25m".
 * @param {Timestamp} timestamp
 */
export function when(timestamp) {
  const time = Number(secondsOf(timestamp));
  const [day, today] = [time, view.now].map((each) => DAY.format(each * 1000));
  const distance = time < view.now ? `${roughly(view.now - time)} ago` : `in ${roughly(time - view.now)}`;
  return `${day === today ? "" : `${day} `}${TO_THE_MINUTE.format(time * 1000)}, ${distance}`;
}
