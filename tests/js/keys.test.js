import assert from "node:assert/strict";
import test from "node:test";

import { keyCaption, keyNames } from "../../static/js/editor/logic/keys.js";

const BOUND = [..."0123456789asyqw[]<>',.-+?", "Mod+z", "Mod+Shift+z", "Shift+ArrowLeft"];
const meaning = (event) => keyNames(event).find((name) => BOUND.includes(name));
const [shiftKey, ctrlKey, metaKey, altKey] = [true, true, true, true];

const LAYOUTS = {
  US: [
    [{ key: "S", code: "KeyS" }, "s"],
    [{ key: "!", code: "Digit1", shiftKey }, undefined],
    [{ key: "Dead", code: "Quote" }, "'"],
    [{ key: "Z", code: "KeyZ", metaKey, shiftKey }, "Mod+Shift+z"],
    [{ key: "s", code: "KeyS", ctrlKey }, undefined],
    [{ key: "ArrowLeft", code: "ArrowLeft", shiftKey }, "Shift+ArrowLeft"],
    [{ key: "ArrowLeft", code: "ArrowLeft", altKey }, undefined],
  ],
  German: [
    [{ key: "z", code: "KeyY" }, undefined],
    [{ key: "z", code: "KeyY", ctrlKey }, "Mod+z"],
    [{ key: "'", code: "Backslash", shiftKey }, "'"],
    [{ key: "ä", code: "Quote" }, "'"],
    [{ key: "[", code: "Digit8", ctrlKey, altKey }, "["],
  ],
  French: [
    [{ key: "a", code: "KeyQ" }, "a"],
    [{ key: "&", code: "Digit1" }, "1"],
    [{ key: "'", code: "Digit4" }, "'"],
    [{ key: "4", code: "Digit4", shiftKey }, "4"],
    [{ key: ".", code: "Comma", shiftKey }, "."],
  ],
  Czech: [
    [{ key: "ě", code: "Digit2" }, "2"],
    [{ key: "<", code: "Comma", ctrlKey, altKey }, "<"],
  ],
  Russian: [
    [{ key: "ы", code: "KeyS" }, "s"],
    [{ key: "я", code: "KeyZ", ctrlKey }, "Mod+z"],
    [{ key: "э", code: "Quote" }, "'"],
    [{ key: "х", code: "BracketLeft" }, "["],
    [{ key: "Ю", code: "Period", shiftKey }, ">"],
  ],
  Hindi: [[{ key: "े", code: "KeyS" }, "s"]],
  Hebrew: [[{ key: "/", code: "KeyQ" }, "q"]],
};

for (const [layout, presses] of Object.entries(LAYOUTS)) {
  test(`keys keep their meaning on the ${layout} layout`, () => {
    for (const [event, name] of presses) assert.equal(meaning(event), name, JSON.stringify(event));
  });
}

test("captions name the platform's modifier", () => {
  assert.deepEqual([keyCaption("Mod+z", false), keyCaption("Mod+z", true), keyCaption("+")], ["Ctrl+Z", "⌘+Z", "+"]);
});
