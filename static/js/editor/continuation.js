// Having the engine fill in the rest of the song, in the manner of what the person has done so far.

import { get, post } from "../lib/api.js";
import { rejected, reopened } from "./logic/continuing.js";
import { Refusal, isBlank, same } from "./logic/structure.js";
import { askWhether } from "./picker.js";

export class Continuation {
  /** The structures {before, after} of the latest continuation. */
  #last = null;
  #prepared = false;
  #busy = false;

  constructor(editor, url) {
    Object.assign(this, { editor, url, session: editor.session });
    this.session.subscribe(({ edited }) => edited && this.#prepare());
    if (this.session.structure.levels.some(({ segments }) => segments.some(isBlank))) this.#prepare();
  }

  /** Once something is begun, the server listens to the song while the person works. That shows them nothing. */
  #prepare() {
    const begun = this.session.structure.levels.some(({ segments }) => segments.length > 1 || !segments.every(isBlank));
    if (this.#prepared || !begun) return;
    this.#prepared = true;
    get(this.url).catch(() => {});
  }

  run() {
    const blind = document.getElementById("independence")?.hidden;
    if (!blind) return this.#fill();
    const question = "Let the engine continue? Your annotation will then not count as independent.";
    askWhether(question, { yes: "Continue it", no: "Keep working blind" }, () => this.editor.attempt(() => this.#fill()));
  }

  async #fill() {
    if (this.#busy) return;
    const { session, editor } = this;
    const { structure, verdicts } = session;
    const before = reopened(structure, this.#last);
    this.#busy = true;
    const body = { structure: { levels: before.levels }, rejected: rejected(structure, verdicts, this.#last), audio: editor.config.audio };
    const { structure: { levels } } = await post(this.url, body).finally(() => (this.#busy = false));
    if (!same(levels, before.levels)) document.getElementById("independence")?.removeAttribute("hidden");
    if (session.structure !== structure) throw new Refusal("You changed the annotation meanwhile, so it was not continued. Ask again.");
    if (same(levels, structure.levels)) throw new Refusal("There is nothing to add. Only unnamed segments are continued.");
    session.commit({ ...structure, levels }, "Continued to the end of the song");
    this.#last = { before, after: session.structure };
    editor.say("Continued to the end of the song. Correct it and ask again, and what follows is redone. Undo takes it back.");
  }
}
