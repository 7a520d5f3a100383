// Undo and redo. A step holds only what changed, as JSON, so that the stacks can be kept across a reload.

import { same } from "./structure.js";

const MAX_STEPS = 200;

/** [index, what was there, what is there now] for the stretch in which two lists differ. */
export function splice(before, after) {
  let [head, tail] = [0, 0];
  const shorter = Math.min(before.length, after.length);
  while (head < shorter && same(before[head], after[head])) head++;
  while (head + tail < shorter && same(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  return [head, before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
}

function changes(before, after) {
  const names = ({ levels }) => levels.map(({ name }) => name);
  if (!same(names(before), names(after))) return { whole: splice(before.levels, after.levels) };
  const each = (level, i) => ["boundaries", "segments"].map((part) => splice(level[part], after.levels[i][part]));
  return { levels: before.levels.map(each) };
}

function apply(structure, { whole, levels }, forward) {
  const put = (list, [at, old, fresh]) => list.toSpliced(at, (forward ? old : fresh).length, ...(forward ? fresh : old));
  if (whole) return { levels: put(structure.levels, whole) };
  const each = (level, i) => ({ ...level, boundaries: put(level.boundaries, levels[i][0]), segments: put(level.segments, levels[i][1]) });
  return { levels: structure.levels.map(each) };
}

export class UndoStack {
  constructor({ done = [], undone = [] } = {}) {
    Object.assign(this, { done, undone });
  }

  /** `details` come back with the step when it is undone or redone. */
  record(before, after, details) {
    this.done = [...this.done.slice(1 - MAX_STEPS), { ...changes(before, after), details }];
    this.undone = [];
  }

  /** {structure, details}, or null when there is nothing to undo. */
  undo(structure) {
    return shift(this.done, this.undone, structure, false);
  }

  redo(structure) {
    return shift(this.undone, this.done, structure, true);
  }
}

function shift(from, to, structure, forward) {
  const step = from.pop();
  if (!step) return null;
  to.push(step);
  return { structure: apply(structure, step, forward), details: step.details };
}
