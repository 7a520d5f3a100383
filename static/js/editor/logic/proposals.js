// Going through a proposal's boundaries, or starting from all of it.

import { cut } from "./boundaries.js";
import { vocabularyOf } from "./labels.js";
import { FUNCTIONS, UNNAMED, ancestors, boundaryAt, hierarchy, levelNamed } from "./structure.js";

/** Seconds. A proposed boundary this near to one of the person's own needs no decision. */
export const SETTLED = 0.5;

/** The proposal under the project's names for its levels: by name where they have one in common, else by depth. */
export function renamed(proposal, scheme) {
  const names = hierarchy(scheme);
  if (names.some((name) => levelNamed(proposal, name))) return proposal;
  const nested = proposal.levels.filter(({ name }) => name !== FUNCTIONS).slice(0, names.length);
  return { levels: [...nested.map((level, depth) => ({ ...level, name: names[depth] })), levelNamed(proposal, FUNCTIONS) ?? []].flat() };
}

/** The proposed boundaries that still need a decision: level by level, and within a level least certain first. */
export function undecided(proposal, structure, scheme, rejected) {
  const levels = hierarchy(scheme).flatMap((name) => levelNamed(proposal, name) ?? []);
  return levels.flatMap((level, depth) => {
    const open = ({ time }) =>
      !rejected.includes(time) &&
      boundaryAt(levelNamed(structure, level.name), time, SETTLED) < 0 &&
      levels.slice(0, depth).every((coarser) => boundaryAt(coarser, time) < 0);
    const found = level.boundaries.slice(1, -1).filter(open).map(({ time, confidence }) => ({ level: level.name, time, confidence }));
    return found.sort((a, b) => (a.confidence ?? 1) - (b.confidence ?? 1));
  });
}

/** The proposal as the person's own: the project's levels and words only, nested, and each boundary "accepted". */
export function adopted(proposal, scheme) {
  const own = (level) => {
    const words = vocabularyOf(scheme, level.name);
    const spelt = (label) => (words.length ? words.find((word) => word.toLowerCase() === label.toLowerCase()) : label);
    const segment = ({ label, gap }) => (gap ? { gap } : spelt(label) ? { label: spelt(label) } : UNNAMED);
    const boundary = ({ time }, i) => (i > 0 && i < level.segments.length ? { time, origin: "accepted" } : { time });
    return { name: level.name, boundaries: level.boundaries.map(boundary), segments: level.segments.map(segment) };
  };
  const levels = scheme.levels.flatMap((name) => levelNamed(proposal, name) ?? []).map(own);
  const above = (name) => levels.filter((level) => name !== FUNCTIONS && ancestors(scheme, name).includes(level.name));
  return { levels: levels.map((level) => above(level.name).flatMap(({ boundaries }) => boundaries).reduce(cut, level)) };
}
