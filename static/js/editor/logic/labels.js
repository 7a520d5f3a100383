// Labels: letters and primes, the vocabulary, and what else a segment carries.

import { cut } from "./boundaries.js";
import { FUNCTIONS, Refusal, SAME_TIME, changeLevels, hierarchy, levelNamed, segmentAt, spanOf } from "./structure.js";

const MAX_ALTERNATIVES = 32;
const MAX_PRIMES = 3;

/** A label without its primes: what a segment and its varied repeats have in common. */
export const stem = (label = "") => label.replace(/['′″’]+$/, "");

export const vocabularyOf = (scheme, name) => (Object.hasOwn(scheme.vocabulary, name) ? scheme.vocabulary[name] : []);

function letter(index) {
  return (index >= 26 ? letter(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));
}

/** The `index`th label of a level: from its vocabulary, or else a capital on the first level and a small letter below. */
export function nthLabel(scheme, name, index) {
  const words = vocabularyOf(scheme, name);
  if (words.length || name === FUNCTIONS) return words[index];
  return name === hierarchy(scheme)[0] ? letter(index) : letter(index).toLowerCase();
}

export function unusedLabel(scheme, level) {
  const used = new Set(level.segments.map(({ label }) => stem(label)));
  let index = 0;
  while (used.has(nthLabel(scheme, level.name, index))) index++;
  return nthLabel(scheme, level.name, index);
}

export function primed(label) {
  if (!label) throw new Refusal("Give the segment a letter before a prime.");
  return label.length - stem(label).length >= MAX_PRIMES ? stem(label) : `${label}'`;
}

/** Typed or pasted text without the characters that the server could not store. */
export const storable = (text) => text.replace(/(?![\t\n\r])[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "").trim();

/** Typed text as a label: on one line, with plain primes, and spelt as in the level's vocabulary if it has one. */
export function tidyLabel(scheme, name, text) {
  const label = storable(text).replace(/\s+/g, " ").replace(/[′’]/g, "'").replace(/″/g, "''");
  const words = vocabularyOf(scheme, name);
  const spelt = (typed) => words.find((word) => word.toLowerCase() === typed.toLowerCase());
  if (!label || !words.length) return label;
  if (spelt(storable(text))) return spelt(storable(text));
  if (!spelt(stem(label))) throw new Refusal(`“${label}” is not in the vocabulary for ${name}.`);
  return spelt(stem(label)) + label.slice(stem(label).length);
}

/** The segment with `fields`, in the form that the server stores: whatever is at its default is left out. */
function withFields(segment, fields) {
  const { label = "", alternatives = [], note, attributes, gap } = { ...segment, ...fields };
  const others = [...new Set(alternatives)].filter((other) => other && other !== label);
  if (others.length > MAX_ALTERNATIVES) throw new Refusal(`A segment takes at most ${MAX_ALTERNATIVES} alternative labels.`);
  const named = Boolean(fields.label || fields.alternatives?.length);
  const result = gap && !named ? { gap: true } : { label, ...(others.length && { alternatives: others }) };
  return { ...result, ...(note && { note }), ...(attributes && { attributes }) };
}

/** Sets any of a segment's label, alternatives, note and gap. */
export function changeSegment(structure, name, index, fields) {
  return changeLevels(structure, [name], (level) => ({
    ...level,
    segments: level.segments.with(index, withFields(level.segments[index], fields)),
  }));
}

/** Gives a label to everything on a level from `start` to `end`, cutting there if need be. */
export function labelSpan(structure, name, { start, end }, label) {
  return changeLevels(structure, [name], (uncut) => {
    const level = cut(cut(uncut, { time: start }), { time: end });
    const [first, last] = [segmentAt(level, start), segmentAt(level, end - 3 * SAME_TIME)];
    const segments = level.segments.map((segment, i) => (i >= first && i <= last ? withFields(segment, { label }) : segment));
    return { ...level, segments };
  });
}

/** The label on another level at the middle of a segment. */
export function labelBeside(structure, level, index, name) {
  const { start, end } = spanOf(level, index);
  const other = levelNamed(structure, name);
  return other.segments[segmentAt(other, (start + end) / 2)].label ?? "";
}
