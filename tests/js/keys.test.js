import assert from "node:assert/strict";
import test from "node:test";

import { keyCaption, keyName } from "../../static/js/editor/logic/keys.js";

test("keys have the same names on any layout, and with Caps Lock", () => {
  const names = [
    [{ key: "S", code: "KeyS" }, "s"],
    [{ key: "ы", code: "KeyS" }, "s"],
    [{ key: "a", code: "KeyQ" }, "a"],
    [{ key: "Dead", code: "Quote" }, "'"],
    [{ key: "'", code: "Backslash", shiftKey: true }, "'"],
    [{ key: "[", code: "Digit8", ctrlKey: true, altKey: true }, "["],
    [{ key: "Z", code: "KeyZ", metaKey: true, shiftKey: true }, "Mod+Shift+z"],
    [{ key: "ArrowLeft", shiftKey: true }, "Shift+ArrowLeft"],
    [{ key: "ArrowLeft", altKey: true }, null],
  ];
  for (const [event, name] of names) assert.equal(keyName(event), name);
});

test("captions name the platform's modifier", () => {
  assert.deepEqual([keyCaption("Mod+z", false), keyCaption("Mod+z", true), keyCaption("+")], ["Ctrl+Z", "⌘+Z", "+"]);
});
