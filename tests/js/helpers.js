import { Session } from "../../static/js/editor/logic/session.js";
import { levelNamed } from "../../static/js/editor/logic/structure.js";

export const SCHEME = { levels: ["sections", "phrases", "functions"], nested: true, vocabulary: { functions: ["intro", "verse", "chorus"] } };

export function level(name, times, labels) {
  return { name, boundaries: times.map((time) => ({ time })), segments: labels.map((label) => (label === null ? { gap: true } : { label })) };
}

export const structure = (...levels) => ({ levels });
export const open = (levels = [], options = {}) => new Session({ structure: { levels }, scheme: SCHEME, duration: 100, ...options });
export const times = (session, name) => levelNamed(session.structure, name).boundaries.map(({ time }) => time);
export const labels = (session, name) => levelNamed(session.structure, name).segments.map(({ label }) => label ?? null);

/** A seeded source of numbers from 0 to 1. */
export function random(seed) {
  return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}
