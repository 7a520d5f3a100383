// One person's editing of one structure: what is selected, the commands on it, and their undoing.

import { clock } from "../../lib/time.js";
import { addBoundary, markUncertain, moveBoundary, removeBoundary, toMillisecond } from "./boundaries.js";
import { Grid } from "./grid.js";
import { changeSegment, labelBeside, labelSpan, nthLabel, primed, unusedLabel } from "./labels.js";
import { copyToRepeats, repeatsOf } from "./repeats.js";
import {
  FUNCTIONS, Refusal, boundaryAt, endOf, hierarchy, levelNamed, same, segmentAt, spanOf, withAllLevels,
} from "./structure.js";
import { UndoStack } from "./undo.js";

/** Seconds. A tap this near to a boundary means that boundary. */
const TAP_REACH = 0.3;

/** The selection is one segment of one level, and with it the boundary at its start. */
export class Session {
  grid = new Grid();
  snapping = "off";
  index = 0;
  #listeners = [];
  #justLabelled = null;

  /** `limit` is the latest time that a boundary may have. `undo` is an earlier session's stack for this structure. */
  constructor({ structure, scheme, duration, limit = duration, undo, readOnly = false }) {
    Object.assign(this, { scheme, duration, readOnly });
    this.structure = withAllLevels(structure, scheme, duration);
    this.limit = Math.max(limit, endOf(this.structure));
    this.stack = new UndoStack(undo);
    this.levelName = scheme.levels[0];
  }

  get level() {
    return levelNamed(this.structure, this.levelName);
  }

  get segment() {
    return this.level.segments[this.index];
  }

  get span() {
    return spanOf(this.level, this.index);
  }

  /** `listener({edited, message})` is called after each change of the structure or the selection. */
  subscribe(listener) {
    this.#listeners.push(listener);
  }

  selectAt(time, name = this.levelName) {
    this.#settle({ level: name, time }, { edited: false });
  }

  /** Makes `structure` the current one, as one step to undo, and selects `place`. */
  commit(structure, message, place = this.#place) {
    if (this.readOnly) throw new Refusal("This annotation can be viewed but not changed.");
    const [before, after] = [this.structure, withAllLevels(structure, this.scheme, this.duration)];
    const edited = !same(before, after);
    if (edited) this.stack.record(before, after, { message, before: this.#place, after: place });
    this.structure = after;
    this.#settle(place, { edited, message });
  }

  undo() {
    this.#travel(this.stack.undo(this.structure), "before", "undo");
  }

  redo() {
    this.#travel(this.stack.redo(this.structure), "after", "redo");
  }

  snap(time) {
    return this.grid.nearest(time, this.snapping) ?? time;
  }

  /** A boundary that the person placed, snapped if snapping is on. */
  tap(name, time, reach = TAP_REACH) {
    const line = boundaryAt(levelNamed(this.structure, name), time) < 0 ? this.grid.nearest(time, this.snapping) : null;
    this.addBoundary(name, Math.min(line ?? time, this.limit), line === null ? "tapped" : "snapped", reach);
  }

  addBoundary(name, time, origin, reach) {
    const added = addBoundary(this.structure, this.scheme, name, { time, origin }, reach);
    const news = added.structure === this.structure ? "There is already a boundary" : "Added a boundary";
    this.commit(added.structure, `${news} in ${name} at ${clock(added.time, 2)}`, { level: name, time: added.time });
  }

  removeBoundary(name = this.levelName, time = this.span.start) {
    const structure = removeBoundary(this.structure, this.scheme, name, time);
    const left = structure.levels.filter((level) => boundaryAt(level, time) >= 0).map((level) => level.name);
    const message = `Merged ${name} at ${clock(time, 2)}${left.length ? `; the boundary stays in ${left.join(" and ")}` : ""}`;
    this.commit(structure, message, { level: name, time });
  }

  moveBoundary(time, wanted) {
    const target = toMillisecond(wanted);
    const place = time === this.span.start ? { level: this.levelName, time: target } : this.#place;
    this.commit(moveBoundary(this.structure, time, target, this.limit), `Moved the boundary to ${clock(target, 2)}`, place);
  }

  /** By a "beat", a "bar" or a number of seconds. */
  nudge(unit, direction) {
    const { start } = this.span;
    if (this.index === 0 && start === 0) throw new Refusal("This is the start of the song. Select a boundary to move.");
    this.moveBoundary(start, typeof unit === "number" ? start + direction * unit : this.grid.step(start, unit, direction));
  }

  toggleUncertain() {
    const { time, uncertain } = this.level.boundaries[this.index];
    const message = `Marked the boundary at ${clock(time, 2)} ${uncertain ? "certain" : "uncertain"}`;
    this.commit(markUncertain(this.structure, time, !uncertain), message);
  }

  /** Sets any of the label, alternatives, note and gap of the selected segment. */
  change(fields, message, place) {
    this.commit(changeSegment(this.structure, this.levelName, this.index, fields), message, place);
  }

  /** Gives the selected segment the level's `n`th label, or an unused one for null, and selects the next segment. */
  letter(n) {
    const label = n === null ? unusedLabel(this.scheme, this.level) : nthLabel(this.scheme, this.levelName, n);
    if (!label) throw new Refusal(`The vocabulary for ${this.levelName} has no label for this key.`);
    const { index, span } = this;
    this.change({ label }, `Labelled ${clock(span.start)} ${label}`, { level: this.levelName, time: span.end });
    this.#justLabelled = index;
  }

  /** Straight after a letter, the prime goes to the segment that got it and not to the one now selected. */
  prime() {
    const index = this.#justLabelled ?? this.index;
    const label = primed(this.level.segments[index].label);
    const message = `Labelled ${clock(spanOf(this.level, index).start)} ${label}`;
    this.commit(changeSegment(this.structure, this.levelName, index, { label }), message);
    this.#justLabelled = index;
  }

  labelSpan(name, start, end, label) {
    this.commit(labelSpan(this.structure, name, { start, end }, label), `Labelled ${clock(start)} ${label}`);
  }

  /** The segment of the first level that holds the selection. */
  get section() {
    const level = levelNamed(this.structure, hierarchy(this.scheme)[0] ?? this.levelName);
    return { level, index: segmentAt(level, this.span.start) };
  }

  /** The repeats of the selected section that have another function than `label`. */
  repeatsWithout(label) {
    const { level, index } = this.section;
    return repeatsOf(level, index).filter((i) => labelBeside(this.structure, level, i, FUNCTIONS) !== label);
  }

  /** Gives a function to the sections with these indices. */
  giveFunction(label, indices) {
    const { level } = this.section;
    const structure = indices.reduce((so, i) => labelSpan(so, FUNCTIONS, spanOf(level, i), label), this.structure);
    this.commit(structure, `Gave ${indices.length > 1 ? `${indices.length} segments` : "the segment"} the function ${label}`);
  }

  copyToRepeats() {
    const { level, index } = this.section;
    const finer = hierarchy(this.scheme).slice(1);
    const toBeat = (time) => (this.snapping === "off" ? time : this.grid.nearest(time, "beat") ?? time);
    const structure = copyToRepeats(this.structure, level, index, finer, toBeat);
    this.commit(structure, `Copied the ${finer.join(" and ")} of ${level.segments[index].label} to its repeats`);
  }

  get #place() {
    return { level: this.levelName, time: this.span.start };
  }

  #travel(step, side, verb) {
    if (!step) throw new Refusal(`There is nothing to ${verb}.`);
    this.structure = step.structure;
    this.#settle(step.details[side], { edited: true, message: `${verb === "undo" ? "Undone" : "Redone"}: ${step.details.message}` });
  }

  #settle({ level, time }, event) {
    this.levelName = levelNamed(this.structure, level) ? level : this.scheme.levels[0];
    this.index = segmentAt(this.level, time);
    this.#justLabelled = null;
    for (const listener of this.#listeners) listener(event);
  }
}
