import assert from "node:assert/strict";
import test from "node:test";

import { Click } from "../../static/js/editor/click.js";

/** A player in a passage, and an audio context at 100 s whose output is `latency` behind. `starts` gets each tone's time. */
function rig({ rate = 1, latency = 0 } = {}) {
  const starts = [];
  const gain = { setValueAtTime: () => gain, exponentialRampToValueAtTime() {} };
  const node = { gain, connect: (next) => next, start: (when) => starts.push(when), stop() {} };
  const context = { currentTime: 100, resume() {}, getOutputTimestamp: () => ({ contextTime: 100 - latency, performanceTime: performance.now() }) };
  for (const [name, made] of Object.entries({ AudioContext: context, OscillatorNode: node, GainNode: node })) {
    globalThis[name] = function () { return made; };
  }
  const player = Object.assign(new EventTarget(), { rate, media: {} });
  const reach = (time, inPassage = true) => Object.assign(player, { time, inPassage }).dispatchEvent(new Event("time"));
  return { click: new Click(player), reach, starts };
}

test("the click is heard once, on the boundary, whatever the speed and the output's delay", (t) => {
  t.mock.method(performance, "now", () => 5000);
  const { click, reach, starts } = rig({ rate: 0.5, latency: 0.125 });
  click.at(10);
  [8, 9.75, 9.875, 9.9, 10.1].forEach((time) => reach(time));
  assert.deepEqual(starts, [100 - 0.125 + 0.25]);
});

test("an audition that was broken off leaves no click for a later passage", () => {
  const { click, reach, starts } = rig();
  click.at(10);
  reach(8.5, false);
  reach(9.9);
  assert.deepEqual(starts, []);
});
