import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";

import { labelColour } from "../../static/js/lib/colours.js";

// tests/analysis/test_palette.py holds Python's palette to the same table.
const expected = JSON.parse(readFileSync(new URL("colours.json", import.meta.url), "utf8"));

test("the browser gives the colours that Python gives", () => {
  for (const [label, colour] of Object.entries(expected)) assert.equal(labelColour(label), colour, label);
});
