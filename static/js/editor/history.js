// The history page: two revisions on a timeline, and their differences in words.

import { pageData } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { clock } from "../lib/time.js";
import { Timeline } from "../lib/timeline.js";
import { differences } from "./logic/differences.js";

const KINDS = { added: "added", moved: "note", changed: "note" };

const options = pageData("history");
const changes = differences(...options.readings.map(({ structure }) => structure));
const markers = changes.map(({ time, text, kind }) => ({ time, text, kind: KINDS[kind] }));
const timeline = new Timeline(document.getElementById("timeline"), { ...options, markers });

function row({ time, level, text }) {
  const play = el("button", { type: "button", class: "small quiet", onclick: () => timeline.play(time - 2, time + 2) }, clock(time, 2));
  return el("tr", {}, el("td", {}, play), el("td", {}, level), el("td", {}, text));
}

const nothing = el("tr", {}, el("td", { colspan: 3, class: "muted" }, "The boundaries and labels are the same."));
document.querySelector("#differences tbody").append(...(changes.length ? changes.map(row) : [nothing]));
for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}
document.querySelector(".revisions [aria-current]")?.scrollIntoView({ block: "nearest" });
