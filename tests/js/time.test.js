import assert from "node:assert/strict";
import test from "node:test";

import { Viewport } from "../../static/js/editor/logic/viewport.js";
import { clock, nearestIndex, parseClock, ticks } from "../../static/js/lib/time.js";

test("times round up into the next minute and hour", () => {
  assert.deepEqual([clock(59.996, 2), clock(5.25, 2), clock(3599.6), clock(3725)], ["1:00.00", "0:05.25", "1:00:00", "1:02:05"]);
});

test("a time is read however people type it", () => {
  for (const text of ["83.5", "1:23.5", " 1:23,5 ", "01:23.500", "0:01:23.5", "83,5 s", "１：２３．５"]) assert.equal(parseClock(text), 83.5, text);
});

test("what is not a time is refused", () => {
  for (const text of ["", "-3", "1:75", "1.2.3", "soon", "1e3", "1:2:3:4"]) assert.equal(parseClock(text), null, text);
});

test("the nearest item is found, at the edges too", () => {
  assert.deepEqual([-5, 1.4, 1.6, 9].map((time) => nearestIndex([1, 2, 3], time)), [0, 0, 1, 2]);
  assert.equal(nearestIndex([], 1), -1);
});

test("a ruler has round times", () => {
  assert.deepEqual(ticks(20, 125, 4).map(({ text }) => text), ["0:30", "1:00", "1:30", "2:00"]);
});

test("zooming keeps the anchor in place and stays within the song", () => {
  const view = Object.assign(new Viewport(200), { width: 1000 });
  view.zoom(4, 50);
  assert.deepEqual([view.x(50), view.span], [250, 50]);
  view.reveal(199);
  assert.equal(view.end, 200);
  view.zoom(0.01, 199);
  assert.deepEqual([view.start, view.end], [0, 200]);
});
