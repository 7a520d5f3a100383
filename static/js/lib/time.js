// Times as people read and type them, and searches in rising lists of times.

/** m:ss, or h:mm:ss from an hour on. */
export function clock(seconds, decimals = 0) {
  const scale = 10 ** decimals;
  const units = Math.round(seconds * scale);
  const minutes = Math.floor(units / (60 * scale));
  const tail = ((units % (60 * scale)) / scale).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  if (minutes < 60) return `${minutes}:${tail}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${tail}`;
}

/** Seconds from "83.5", "1:23.5", "1:23,5", "0:01:23.5" or "83.5 s"; null for anything else. */
export function parseClock(text) {
  const plain = text.normalize("NFKC").replace(/\s/g, "").replace(",", ".").replace(/s$/i, "");
  if (!/^(\d+:){0,2}(\d+\.?\d*|\.\d+)$/.test(plain)) return null;
  const parts = plain.split(":").map(Number);
  return parts.slice(1).some((part) => part >= 60) ? null : parts.reduce((sum, part) => sum * 60 + part);
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** How many of the rising `items` lie at or before `time`. */
export function countUpTo(items, time, timeOf = (item) => item) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timeOf(items[middle]) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The index of the item nearest to `time`, or -1 in an empty list. */
export function nearestIndex(items, time, timeOf = (item) => item) {
  const after = countUpTo(items, time, timeOf);
  if (after === items.length) return after - 1;
  return after > 0 && time - timeOf(items[after - 1]) <= timeOf(items[after]) - time ? after - 1 : after;
}

const STEPS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];

/** Round times from `start` to `end` for a ruler with room for about `count` of them, each with its text. */
export function ticks(start, end, count) {
  const step = STEPS.find((size) => size >= (end - start) / count) ?? STEPS.at(-1);
  const decimals = step < 0.1 ? 2 : step < 1 ? 1 : 0;
  const found = [];
  for (let n = Math.ceil(start / step); n * step <= end; n++) found.push({ time: n * step, text: clock(n * step, decimals) });
  return found;
}
