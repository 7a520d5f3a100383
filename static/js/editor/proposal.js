// The engine's proposal as lanes. It is fetched only when asked for, since work done after seeing it is not blind.

import { get } from "../lib/api.js";
import { clock } from "../lib/time.js";
import { adopted, renamed, undecided } from "./logic/proposals.js";
import { Refusal, hierarchy, levelNamed } from "./logic/structure.js";

export class Proposal {
  structure = null;
  #current = null;

  constructor(editor, { url, seen }) {
    Object.assign(this, { editor, url, seen, session: editor.session });
    this.session.subscribe(() => this.#current && this.#point(null));
    if (seen) editor.attempt(() => this.#load());
  }

  /** Runs `then` once the proposal is on screen. */
  require(then) {
    if (this.structure) return then();
    const load = () => this.#load().then(then);
    if (this.seen) return load();
    this.editor.picker.ask({
      title: "Show the proposal? Your annotation will then not count as independent.",
      options: [{ text: "Show it", value: true }, { text: "Keep working blind", value: false }],
      placeholder: "Enter for yes, Escape for no",
      answer: (agreed) => agreed && this.editor.attempt(load),
    });
  }

  next() {
    const waiting = this.#waiting();
    this.#consider(waiting[(waiting.findIndex(({ time }) => time === this.#current?.time) + 1) % waiting.length]);
  }

  accept() {
    const { level, time } = this.#decided();
    this.session.addBoundary(level, time, "accepted");
    this.#consider(this.#waiting()[0], "Accepted. ");
  }

  reject() {
    const { keeper } = this.editor;
    keeper.rejected.push(this.#decided().time);
    keeper.keep();
    this.#consider(this.#waiting()[0], "Rejected. ");
  }

  adopt() {
    const { session } = this;
    session.commit(adopted(this.structure, session.scheme), "Started from the proposal", { level: session.scheme.levels[0], time: 0 });
  }

  async #load() {
    this.structure = renamed((await get(this.url)).structure, this.session.scheme);
    const levels = hierarchy(this.session.scheme).flatMap((name) => levelNamed(this.structure, name) ?? []);
    this.editor.showGuides("proposal", levels.map((level) => ({ name: `proposed ${level.name}`, level, onBoundary: (time) => this.#revisit(time) })));
  }

  #waiting(rejected = this.editor.keeper.rejected) {
    return undecided(this.structure, this.session.structure, this.session.scheme, rejected);
  }

  /** A click on a proposed boundary asks about it, even if it was rejected. */
  #revisit(time) {
    const found = this.#waiting([]).find((candidate) => candidate.time === time);
    if (found) this.#consider(found);
    return Boolean(found);
  }

  #decided() {
    if (!this.#current) throw new Refusal("Go to a proposed boundary first, with N.");
    return this.#current;
  }

  #point(candidate) {
    this.#current = candidate;
    this.editor.stage.candidate = candidate?.time ?? null;
    this.editor.stage.invalidate();
  }

  #consider(candidate, prefix = "") {
    this.#point(candidate);
    if (!candidate) return this.editor.say(`${prefix}No proposed boundary is left to decide.`);
    const { level, time, confidence } = candidate;
    const sure = confidence === undefined ? "" : `, ${Math.round(confidence * 100)}% sure`;
    this.editor.audition(time);
    this.editor.say(`${prefix}Proposed in ${level} at ${clock(time, 2)}${sure}. Y accepts, X rejects. ${this.#waiting().length} left.`);
  }
}
