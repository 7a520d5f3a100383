// Adding, moving and removing boundaries, so that levels which share one stay nested.

import { clamp, clock, countUpTo } from "../../lib/time.js";
import {
  FUNCTIONS, Refusal, UNNAMED, ancestors, boundaryAt, changeLevels, descendants, isBlank, levelNamed, segmentAt, timeOf,
} from "./structure.js";

/** Seconds. No edit makes a shorter segment. */
export const SHORTEST = 0.05;

export const toMillisecond = (time) => Math.round(time * 1000) / 1000;

/** The level cut at `boundary`, or extended to it. The later part is unnamed, unless a gap was cut. */
export function cut(level, boundary) {
  if (boundaryAt(level, boundary.time) >= 0) return level;
  const at = countUpTo(level.boundaries, boundary.time, timeOf);
  const before = level.segments[at - 1];
  return {
    ...level,
    boundaries: level.boundaries.toSpliced(at, 0, boundary),
    segments: level.segments.toSpliced(at, 0, before?.gap ? before : UNNAMED),
  };
}

/** The level with its boundary that just misses one of `parent` put right, or else cut there. */
function mend(level, parent, boundary, reach) {
  const at = boundaryAt(level, boundary.time, reach);
  if (at < 0 || boundaryAt(parent, level.boundaries[at].time) >= 0) return cut(level, boundary);
  return { ...level, boundaries: level.boundaries.with(at, { ...level.boundaries[at], time: boundary.time }) };
}

/** Adds a boundary to a level and to those below it. Within `reach` seconds of one of theirs, it becomes that one. */
export function addBoundary(structure, scheme, name, boundary, reach = SHORTEST) {
  const names = [name, ...descendants(scheme, name)];
  const distance = ({ time }) => Math.abs(time - boundary.time);
  const near = (level) => level.boundaries[boundaryAt(level, boundary.time, reach)] ?? [];
  const parent = levelNamed(structure, name);
  const [own] = [near(parent)].flat();
  // An imported reading may not be nested. Adding a boundary that is already there carries it down.
  if (own) return { structure: changeLevels(structure, names, (level) => mend(level, parent, own, reach)), time: own.time };
  const others = names.flatMap((other) => near(levelNamed(structure, other))).sort((a, b) => distance(a) - distance(b));
  const placed = others[0] ?? { ...boundary, time: toMillisecond(boundary.time) };
  return { structure: changeLevels(structure, names, (level) => cut(level, placed)), time: placed.time };
}

function merge(level, time) {
  const at = boundaryAt(level, time);
  if (at < 1 || at === level.segments.length) return level;
  const [earlier, later] = level.segments.slice(at - 1, at + 1);
  const kept = { ...(isBlank(earlier) || earlier.gap ? later : earlier) };
  if (earlier.note && later.note && earlier.note !== later.note) kept.note = `${earlier.note}\n${later.note}`;
  else if (earlier.note || later.note) kept.note = earlier.note || later.note;
  return { ...level, boundaries: level.boundaries.toSpliced(at, 1), segments: level.segments.toSpliced(at - 1, 2, kept) };
}

/** Merges the segments either side of `time`, on the levels above too. Below, it stays where it starts a named segment. */
export function removeBoundary(structure, scheme, name, time) {
  const level = levelNamed(structure, name);
  if (merge(level, time) === level) throw new Refusal("The start and the end are not boundaries that can be removed.");
  const names = name === FUNCTIONS ? [name] : [name, ...ancestors(scheme, name)];
  for (const finer of descendants(scheme, name).filter((other) => other !== FUNCTIONS)) {
    const below = levelNamed(structure, finer);
    if (!isBlank(below.segments[segmentAt(below, time)])) break;
    names.push(finer);
  }
  if (names.some((other) => descendants(scheme, other).includes(FUNCTIONS))) names.push(FUNCTIONS);
  return changeLevels(structure, names, (each) => merge(each, time));
}

/** The nearest time to `wanted` that the boundary at `time` can take without passing a neighbour on any level. */
export function reachable(structure, time, wanted, limit) {
  let [low, high] = [0, limit];
  for (const level of structure.levels) {
    const at = boundaryAt(level, time);
    if (at > 0) low = Math.max(low, level.boundaries[at - 1].time + SHORTEST);
    if (at >= 0 && at < level.segments.length) high = Math.min(high, level.boundaries[at + 1].time - SHORTEST);
  }
  return clamp(wanted, Math.min(low, time), Math.max(high, time));
}

function changeShared(structure, time, change) {
  const levels = structure.levels.map((level) => {
    const at = boundaryAt(level, time);
    return at < 0 ? level : { ...level, boundaries: level.boundaries.with(at, change(level.boundaries[at])) };
  });
  return { levels };
}

/** Moves the boundary at `time` on every level that shares it. It keeps its origin. */
export function moveBoundary(structure, time, target, limit) {
  if (reachable(structure, time, target, limit) !== target) {
    throw new Refusal(`The boundary cannot go to ${clock(Math.max(0, target), 2)}: another boundary, or the edge of the song, is in the way.`);
  }
  return changeShared(structure, time, (boundary) => ({ ...boundary, time: target }));
}

export function markUncertain(structure, time, uncertain) {
  return changeShared(structure, time, (boundary) => {
    const marked = { ...boundary, uncertain };
    if (!uncertain) delete marked.uncertain;
    return marked;
  });
}
