// The browser's copy of an annotation: edits that the server does not have yet, and the undo stack.

import { same } from "./structure.js";

const PREFIX = "songform.annotation.";
/** How many annotations keep their undo stack once the server has them. Unsaved ones are never dropped. */
const KEPT = 10;

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** A record is {base, structure, dirty, unanswered, undo, effort, verdicts, written}. */
export class LocalCopy {
  #seen = null;

  /** `storage` is the browser's localStorage, or null where that is switched off. */
  constructor(storage, name) {
    this.storage = storage;
    this.key = PREFIX + name;
  }

  read() {
    this.#seen = this.storage?.getItem(this.key) ?? null;
    return parse(this.#seen);
  }

  /** The record, if another tab has written it since this one last read or wrote it. */
  news() {
    return (this.storage?.getItem(this.key) ?? null) === this.#seen ? null : this.read();
  }

  /** Says whether the record was stored. Short of room, it gives up undo stacks before it gives up edits. */
  write(record) {
    if (!this.storage) return false;
    if (this.#put(record)) return true;
    this.tidy(0);
    return this.#put(record) || this.#put({ ...record, undo: undefined });
  }

  /** A choice that holds for every annotation in this browser. */
  preference(name) {
    return this.storage?.getItem(`songform.${name}`);
  }

  prefer(name, value) {
    this.#store(`songform.${name}`, value);
  }

  /** Drops the records of other annotations that the server has, except for the latest few. */
  tidy(kept = KEPT) {
    const keys = Array.from({ length: this.storage?.length ?? 0 }, (_, i) => this.storage.key(i));
    const others = keys.filter((key) => key.startsWith(PREFIX) && key !== this.key);
    const saved = others.map((key) => ({ key, ...parse(this.storage.getItem(key)) })).filter(({ dirty }) => !dirty);
    for (const { key } of saved.sort((a, b) => b.written - a.written).slice(kept)) this.storage.removeItem(key);
  }

  #put(record) {
    const text = JSON.stringify({ ...record, written: Date.now() });
    const stored = this.#store(this.key, text);
    if (stored) this.#seen = text;
    return stored;
  }

  #store(key, text) {
    try {
      this.storage.setItem(key, text);
      return true;
    } catch {
      return false;
    }
  }
}

/**
 * What to open, given the server's {number, structure} and this browser's record: {base, structure, dirty, undo},
 * and `theirs` if both have changes that the other lacks. `saved` gives a structure in the form that is sent.
 */
export function startingPoint(server, record, saved) {
  const fresh = { base: server.number, structure: server.structure, dirty: false };
  if (!record) return fresh;
  const local = { ...fresh, structure: record.structure, undo: record.undo };
  if (same(saved(record.structure), saved(server.structure))) return local;
  // A base past the server's means that the server was restored from a backup: then this may be the only copy.
  if (!record.dirty && record.base <= server.number) return fresh;
  if (record.base === server.number) return { ...local, dirty: true, unanswered: record.unanswered };
  if (same(record.unanswered, server.structure)) return { ...local, dirty: true };
  return { ...local, dirty: true, base: record.base, theirs: server };
}
