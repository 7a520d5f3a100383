// Keeps a session's work safe: in this browser at once, and on the server as soon as it can be reached.

import { get, post } from "../lib/api.js";
import { Autosave } from "./logic/autosave.js";
import { differences } from "./logic/differences.js";
import { Effort } from "./logic/effort.js";
import { LocalCopy, isOnOtherAudio, startingPoint } from "./logic/localcopy.js";
import { merge } from "./logic/merge.js";
import { Session } from "./logic/session.js";
import { same, withAllLevels, withoutUntouched } from "./logic/structure.js";

const TIMEOUT = 20_000;
const EFFORT_INTERVAL = 30_000;
/** Browsers finish a request of a closing tab only if it is small. */
const KEEPALIVE_BYTES = 60_000;

function browserStorage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/** Signing in again, in another tab, changes the token that this page was given. */
async function renewToken() {
  const response = await fetch(location.href, { redirect: "error" }).catch(() => null);
  if (!response?.ok) return false;
  const token = (await response.text()).match(/name="csrf-token" content="(\w+)"/)?.[1];
  if (token) document.querySelector('meta[name="csrf-token"]').content = token;
  return Boolean(token);
}

export async function send(url, body) {
  const small = document.hidden && new Blob([JSON.stringify(body)]).size < KEEPALIVE_BYTES;
  const attempt = () => post(url, body, { keepalive: small, signal: AbortSignal.timeout(TIMEOUT) });
  try {
    return await attempt();
  } catch (error) {
    if (error.status === 403 && (await renewToken())) return attempt();
    throw error;
  }
}

/** Dispatches "change" when the state of saving changes. The tabs of one browser show the same work. */
export class Saving extends EventTarget {
  /** False if the browser has no room for a copy, or allows none. */
  kept = true;
  /** A page may forbid merging the edits here with a version `theirs` that grew from `ancestor`. */
  mayMerge = () => true;
  /** The song's present recording, once the server has said that the work here cannot be moved to it. */
  unmovedTo = null;
  #written = null;
  /** The verdicts that go with the last version that the server took. */
  #savedVerdicts;
  #secondsSent = 0;
  #reloading = false;

  constructor(config, { scheme, duration, limit }) {
    super();
    this.config = config;
    /** What the server last said of the annotation as a whole. */
    this.standing = { state: config.state, number: config.number };
    this.whole = (structure) => withAllLevels(structure, scheme, duration);
    this.saved = (structure) => withoutUntouched(this.whole(structure), scheme);
    this.copy = new LocalCopy(config.editable ? browserStorage() : null, config.copy_name);
    const record = this.copy.read();
    const start = startingPoint(config, record, this.saved);
    /** The recording that the structure here was made on. Version 0.1.0 did not note it, so the server judges that. */
    this.audio = start.dirty ? record.audio : config.audio;
    // An undo stack fits only the levels that it was made on.
    const undo = same(record?.scheme, scheme) ? start.undo : undefined;
    this.session = new Session({ structure: start.structure, undo, verdicts: record?.verdicts, scheme, duration, limit, readOnly: !config.editable });
    this.effort = new Effort({ ...record?.effort, seconds: Math.max(config.active_seconds, record?.effort?.seconds ?? 0) });
    this.#written = this.session.structure;
    this.#savedVerdicts = record?.savedVerdicts ?? this.session.verdicts;
    this.autosave = new Autosave({
      ...start,
      structure: start.dirty ? this.saved(start.structure) : config.structure,
      send: (body) => this.#send(body),
      merge: (...versions) => this.#merge(...versions),
      onMerge: (structure) => this.session.receive(structure, "Took in the changes made elsewhere"),
      onChange: () => this.keep(),
    });
    if (config.editable) this.#watch(start);
    // This tells a tab that is still open on the earlier audio.
    if (isOnOtherAudio(record, this.audio ?? config.audio)) this.keep();
  }

  /** Writes the browser's copy, after taking in what another tab has written there. */
  keep() {
    this.#heedOtherTab();
    if (this.#reloading) return;
    const { structure, scheme, stack: undo, verdicts } = this.session;
    this.kept = this.copy.write({ ...this.autosave.progress, structure, scheme, undo, verdicts, savedVerdicts: this.#savedVerdicts, effort: this.effort, audio: this.audio });
    if (this.kept) this.#written = structure;
    this.dispatchEvent(new Event("change"));
  }

  /** Ends a conflict. The version that is not chosen is stored as a revision, and is one undo away. */
  choose(takeTheirs) {
    const { session, autosave } = this;
    const mine = session.structure;
    // What was decided in the version that gives way is open again.
    if (takeTheirs) session.verdicts = this.#savedVerdicts;
    session.receive(autosave.theirs.structure, "Took the other version");
    if (!takeTheirs) session.receive(mine, "Kept this version");
    autosave.resolve(takeTheirs ? autosave.theirs.structure : autosave.structure);
  }

  #merge(ancestor, mine, theirs) {
    if (same(ancestor, mine)) return theirs;
    const merged = ancestor && this.mayMerge(ancestor, theirs) && merge(...[ancestor, mine, theirs].map(this.whole), this.session.scheme);
    if (merged) return this.saved(merged);
    return differences(this.saved(mine), this.saved(theirs)).length ? null : theirs;
  }

  #watch({ theirs }) {
    const { session, autosave } = this;
    session.subscribe(({ edited, received }) => edited && !received && autosave.update(this.saved(session.structure)));
    addEventListener("storage", () => this.#heedOtherTab());
    for (const name of ["online", "focus"]) addEventListener(name, () => this.#catchUp());
    addEventListener("pagehide", () => this.#leave());
    document.addEventListener("visibilitychange", () => document.hidden && this.#leave());
    addEventListener("beforeunload", (event) => autosave.dirty && !this.#reloading && (!this.kept || autosave.theirs) && event.preventDefault());
    setInterval(() => this.#report(), EFFORT_INTERVAL);
    setTimeout(() => this.copy.tidy(), 3000);
    this.#secondsSent = this.effort.seconds;
    // By then the rest of the editor is listening, and says what a merge has done.
    queueMicrotask(() => {
      if (theirs && this.audio !== undefined) autosave.meet(theirs);
      if (autosave.dirty) autosave.flush();
    });
  }

  /** On coming back, sends what is waiting, and learns what was saved or submitted elsewhere. */
  async #catchUp() {
    const { autosave, config } = this;
    this.#heedOtherTab();
    if (autosave.dirty) await autosave.flush();
    const found = config.urls.annotation && (await get(config.urls.annotation).catch(() => null));
    if (!found?.structure) return;
    this.standing = { state: found.state, number: found.number };
    if (!autosave.dirty && found.number > autosave.base) autosave.flush();
    this.dispatchEvent(new Event("change"));
  }

  #leave() {
    // Text that is typed into a field but not yet entered is work too.
    if (document.activeElement?.matches(".segments input")) document.activeElement.dispatchEvent(new Event("change", { bubbles: true }));
    this.#report();
  }

  /** Listening without editing is work too, but looking at a finished annotation is not. */
  #report() {
    const { autosave, standing, config } = this;
    const finished = standing.state === "submitted" && autosave.base === standing.number;
    const worked = this.effort.seconds > this.#secondsSent + 1 && !finished;
    if (autosave.dirty || (worked && autosave.base > 0)) autosave.flush();
    else if (worked) {
      this.keep();
      // If this fails, the next report or save carries the same listening.
      send(config.urls.effort, this.effort.report(this.session.duration)).catch(() => null);
    }
  }

  async #send(body) {
    const { effort, session, config } = this;
    const { verdicts } = session;
    this.#secondsSent = effort.seconds;
    // The choice has been made, so the times stand as they are.
    if (this.unmovedTo) return this.#moveToNewAudio({ ...body, structure: this.autosave.structure, audio: this.unmovedTo });
    try {
      const answer = await send(config.urls.save, { ...body, audio: this.audio, ...effort.report(session.duration) });
      this.audio = config.audio;
      this.#savedVerdicts = verdicts;
      return answer;
    } catch (error) {
      if (error.body?.carried === null) this.unmovedTo = error.body.audio;
      if (!error.body?.carried) throw error;
      // Edits made while this request was under way go with the next, which is refused and carried in its turn.
      if (same(body.structure, this.autosave.structure)) return this.#moveToNewAudio(error.body.carried);
      return this.#send({ ...body, structure: this.autosave.structure });
    }
  }

  /** Keeps the work as it is to stand on the song's new audio, and opens the page on that audio. */
  async #moveToNewAudio(carried) {
    const { base, structure, audio, set_aside: aside } = carried;
    this.#reloading = true;
    const record = { base, structure, audio, aside, dirty: true, verdicts: this.session.verdicts, effort: this.effort };
    this.copy.write(record);
    const stored = await send(this.config.urls.save, carried).catch(() => null);
    if (stored && aside) this.copy.write({ ...record, aside: [] });
    this.#reload();
    return new Promise(() => {});
  }

  #reload() {
    this.#reloading = true;
    const address = new URL(location.href);
    address.searchParams.set("moved", this.unmovedTo ? "0" : "1");
    location.replace(address);
  }

  /** Takes on another tab's work. Edits that this tab had not yet written are joined to it, or else win. */
  #heedOtherTab() {
    const { session, autosave } = this;
    const news = this.copy.news();
    if (!news || this.#reloading) return;
    if (isOnOtherAudio(news, this.audio ?? this.config.audio)) return this.#reload();
    const [ancestor, mine, theirs] = [this.#written, session.structure, news.structure].map(this.saved);
    const unstored = autosave.aside;
    const undo = same(news.scheme, session.scheme) ? news.undo : undefined;
    if (!same([mine, session.verdicts], [theirs, news.verdicts])) session.restore({ ...news, undo });
    this.#written = session.structure;
    this.#savedVerdicts = news.savedVerdicts ?? session.verdicts;
    autosave.mirror(theirs, news);
    if (!same(ancestor, mine) && !same(mine, theirs)) {
      for (const version of [...unstored, theirs, mine]) autosave.setAside(version);
      session.commit(this.#merge(ancestor, mine, theirs) ?? mine, "Took in the changes made in another tab");
      autosave.flush();
    }
    this.dispatchEvent(new Event("change"));
  }
}
