// Questions about a structure in the API's JSON form. Nothing in this folder changes its arguments or touches the page.
//
// A scheme is a project's {levels, nested, vocabulary}. `functions` runs parallel to the first of the other levels.

import { clamp, countUpTo, nearestIndex } from "../../lib/time.js";

export const FUNCTIONS = "functions";
/** Boundaries of two levels this close are the same boundary. */
export const SAME_TIME = 0.002;
export const UNNAMED = Object.freeze({ label: "" });

/** An edit that cannot be made. Its message says why, to the person editing. */
export class Refusal extends Error {}

export const timeOf = (boundary) => boundary.time;
export const levelNamed = (structure, name) => structure.levels.find((level) => level.name === name);
export const endOf = (structure) => Math.max(0, ...structure.levels.map((level) => level.boundaries.at(-1).time));
export const spanOf = (level, index) => ({ start: level.boundaries[index].time, end: level.boundaries[index + 1].time });
export const isBlank = ({ label, gap, alternatives, note, attributes }) => !(label || gap || alternatives || note || attributes);

/** The index of the segment at `time`, or of the nearest one. */
export function segmentAt(level, time) {
  return clamp(countUpTo(level.boundaries, time + SAME_TIME, timeOf) - 1, 0, level.segments.length - 1);
}

/** The index of the boundary at `time`, or -1. */
export function boundaryAt(level, time, tolerance = SAME_TIME) {
  const index = nearestIndex(level.boundaries, time, timeOf);
  return Math.abs(level.boundaries[index].time - time) <= tolerance ? index : -1;
}

/** A copy in which `change` has been applied to the named levels. */
export function changeLevels(structure, names, change) {
  const levels = structure.levels.map((level) => (names.includes(level.name) ? change(level) : level));
  return levels.every((level, i) => level === structure.levels[i]) ? structure : { levels };
}

export const hierarchy = (scheme) => scheme.levels.filter((name) => name !== FUNCTIONS);

/** The level whose boundaries `name` must all have, if there is one. */
function parentOf(scheme, name) {
  const names = hierarchy(scheme);
  if (name === FUNCTIONS) return names[0];
  return scheme.nested ? names[names.indexOf(name) - 1] : undefined;
}

export function ancestors(scheme, name) {
  const parent = parentOf(scheme, name);
  return parent ? [parent, ...ancestors(scheme, parent)] : [];
}

export const descendants = (scheme, name) => scheme.levels.filter((other) => ancestors(scheme, other).includes(name));

function untouchedLevel(name, parent, duration) {
  const boundaries = parent?.boundaries ?? [{ time: 0 }, { time: duration }];
  return { name, boundaries, segments: boundaries.slice(1).map(() => UNNAMED) };
}

/** The structure with every level of the scheme. One that it lacks gets its parent's boundaries and no labels. */
export function withAllLevels(structure, scheme, duration) {
  const complete = (name) => {
    const parent = parentOf(scheme, name);
    return levelNamed(structure, name) ?? untouchedLevel(name, parent && complete(parent), duration);
  };
  return { levels: [...scheme.levels.map(complete), ...structure.levels.filter(({ name }) => !scheme.levels.includes(name))] };
}

/** The structure as it is saved: a level on which nothing was done is left out, and so enters no statistic. */
export function withoutUntouched(structure, scheme) {
  const untouched = ({ name, boundaries, segments }) => {
    if (scheme.levels.indexOf(name) < 1 || !segments.every(isBlank)) return false;
    const parent = levelNamed(structure, parentOf(scheme, name));
    return boundaries.slice(1, -1).every(({ time }) => parent && boundaryAt(parent, time) >= 0);
  };
  return { levels: structure.levels.filter((level) => !untouched(level)) };
}

/** Equality of JSON values, whatever the order of their keys. */
export function same(a, b) {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => same(a[key], b[key]));
}
