// Gets each edit to the server, in order, however long that takes.

import { same } from "./structure.js";

/** Milliseconds. A save waits for a pause in the editing, but not for ever. */
const PAUSE = 800;
const LONGEST_WAIT = 5000;
const RETRIES = [1000, 2000, 4000, 8000];

function trouble({ status }) {
  if (status === 401 || status === 403) return "signed-out";
  return status === 0 || status === 408 || status === 429 || status >= 500 ? "offline" : "refused";
}

/**
 * `state` is "saved", "saving", "offline", "signed-out", "refused" or "conflict".
 * `send({base, structure})` gives {number} or throws an error with `status` and `body`.
 */
export class Autosave {
  state = "saved";
  error = null;
  /** In a conflict, the other version: {number, structure}. */
  theirs = null;
  #failures = 0;
  #timers = [];
  #running = null;

  /** `base` is the revision that `structure` builds on; `unanswered` is what was last sent, if no answer came. */
  constructor({ send, onChange, base, structure, dirty = false, unanswered = null }) {
    Object.assign(this, { send, onChange, base, structure, dirty, unanswered });
    if (dirty) this.state = "saving";
  }

  update(structure) {
    Object.assign(this, { structure, dirty: true });
    if (this.state === "saved" || this.state === "refused") this.state = "saving";
    if (this.state === "saving") {
      clearTimeout(this.#timers[0]);
      this.#timers = [this.#later(PAUSE), this.#timers[1] ?? this.#later(LONGEST_WAIT)];
    }
    this.onChange();
  }

  /** Sends now, even if nothing has changed, and says whether the server then has everything. */
  flush() {
    this.#running ??= this.#drain().finally(() => (this.#running = null));
    return this.#running;
  }

  /** Stops saving until `resolve` is called. */
  conflict(theirs) {
    this.#cancel();
    Object.assign(this, { state: "conflict", theirs, unanswered: null });
    this.onChange();
  }

  /** Ends a conflict: whatever the structure now is goes on top of the other version. */
  resolve() {
    Object.assign(this, { base: this.theirs.number, theirs: null, state: "saving", dirty: true });
    this.onChange();
    return this.flush();
  }

  #later(delay) {
    return setTimeout(() => this.flush(), delay);
  }

  #cancel() {
    this.#timers.splice(0).forEach((timer) => clearTimeout(timer));
  }

  async #drain() {
    try {
      while (!this.theirs) {
        await this.#sendOne();
        if (!this.dirty) break;
      }
    } catch (error) {
      this.#failed(error);
    }
    return this.state === "saved";
  }

  // A request that got no answer may have been stored. Sending it again first, which changes nothing if so,
  // keeps the next one from being taken for a conflict with ourselves.
  async #sendOne() {
    this.#cancel();
    const structure = (this.unanswered ??= this.structure);
    this.onChange();
    const { number } = await this.send({ base: this.base, structure });
    Object.assign(this, { base: number, unanswered: null, error: null, dirty: !same(structure, this.structure) });
    this.#failures = 0;
    if (!this.theirs) this.state = this.dirty ? "saving" : "saved";
    this.onChange();
  }

  #failed(error) {
    if (error.status === 409) return this.conflict({ number: error.body.number, structure: error.body.structure ?? { levels: [] } });
    if (this.theirs) return;
    this.#cancel();
    Object.assign(this, { state: trouble(error), error });
    if (this.state === "refused") this.unanswered = null;
    else this.#timers = [this.#later(RETRIES[Math.min(this.#failures++, RETRIES.length - 1)])];
    this.onChange();
  }
}
