// The spectrogram, and the similarity matrix as a navigator. The server sends intensities; they are coloured here.

import { freshContext, onAppearance } from "../lib/dom.js";
import { clock } from "../lib/time.js";
import { drawColours, line } from "./drawing.js";
import { Refusal } from "./logic/structure.js";
import { Viewport } from "./logic/viewport.js";

const NOTES = 84;
const STRIP = 12;
const RAMPS = { light: ["#ffffff", "#c6d3f2", "#5f7fd6", "#2b2f8f", "#12122e"], dark: ["#1b1d23", "#2c2f6b", "#5560c9", "#8fc4ee", "#fffbe0"] };

async function fetchBytes(url, what) {
  const response = await fetch(url).catch(() => null);
  if (!response?.ok) throw new Refusal(`The ${what} could not be loaded.`);
  return new Uint8Array(await response.arrayBuffer());
}

/** A canvas with the colour of `intensity(x, y)` at each point. */
function picture(width, height, intensity) {
  const context = new OffscreenCanvas(Math.max(width, 256), height).getContext("2d", { willReadFrequently: true });
  const stops = RAMPS[matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"];
  const gradient = context.createLinearGradient(0, 0, 256, 0);
  stops.forEach((colour, i) => gradient.addColorStop(i / (stops.length - 1), colour));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  const ramp = new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
  const pixels = new Uint32Array(width * height);
  for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) pixels[y * width + x] = ramp[intensity(x, y)];
  context.canvas.width = width;
  context.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
  return context.canvas;
}

export async function loadSpectrogram(url, duration) {
  const levels = await fetchBytes(url, "spectrogram");
  const frames = levels.length / NOTES;
  const draw = ({ context, view }, top, height) => {
    const hop = duration / (frames - 0.5);
    const first = Math.floor(view.start / hop);
    const count = Math.min(frames, Math.ceil(view.end / hop) + 1) - first;
    const stride = Math.ceil(count / view.width);
    if (count < 1) return;
    // A column stands for `stride` frames, of which up to four are averaged.
    const [origin, taken] = [first - (first % stride), Math.min(stride, 4)];
    const columns = Math.ceil(count / stride) + 1;
    const level = (x, y) => {
      let sum = 0;
      for (let i = 0; i < taken; i++) sum += levels[(origin + x * stride + Math.floor((i * stride) / taken)) * NOTES + NOTES - 1 - y] ?? 0;
      return Math.floor(sum / taken);
    };
    const left = view.x((origin - 0.5) * hop);
    context.drawImage(picture(columns, NOTES, level), left, top, view.x((origin + columns * stride - 0.5) * hop) - left, height);
  };
  return { draw };
}

/** A click on the matrix plays the moment along the top; a second click there plays the moment down the side. */
export class Navigator {
  #image = null;
  #last = null;

  static async load(editor, panel) {
    return new Navigator(editor, panel, await fetchBytes(editor.urls.similarity, "similarity matrix"));
  }

  constructor(editor, panel, matrix) {
    Object.assign(this, { editor, canvas: panel.querySelector("canvas") });
    const size = Math.round(Math.sqrt(matrix.length));
    onAppearance(this.canvas, () => {
      this.#image = picture(size, size, (x, y) => matrix[y * size + x]);
      this.#draw();
    });
    editor.session.subscribe(() => requestAnimationFrame(() => this.#draw()));
    editor.player.addEventListener("time", () => this.#draw());
    this.canvas.addEventListener("click", (event) => this.#click(event));
  }

  get #view() {
    return Object.assign(new Viewport(this.editor.config.duration), { width: this.canvas.clientWidth - STRIP });
  }

  #click({ offsetX, offsetY }) {
    const times = [offsetX, offsetY].map((offset) => this.#view.time(offset - STRIP));
    const again = this.#last && Math.hypot(offsetX - this.#last[0], offsetY - this.#last[1]) < 5;
    this.#last = again ? null : [offsetX, offsetY];
    if (again) times.reverse();
    this.editor.goTo(times[0]);
    this.editor.player.play();
    this.editor.say(`Playing ${clock(times[0])}. Click there again to compare it with ${clock(times[1])}.`);
  }

  #draw() {
    const { session, player, stage } = this.editor;
    const view = this.#view;
    if (!this.#image || view.width < 1) return;
    const scene = { context: freshContext(this.canvas), view };
    const { context } = scene;
    const level = session.structure.levels[0];
    context.translate(STRIP, STRIP);
    context.drawImage(this.#image, 0, 0, view.width, view.width);
    for (let side = 0; side < 2; side++) {
      drawColours(scene, level, -STRIP, STRIP - 3, 1);
      context.globalAlpha = 0.3;
      for (const { time } of level.boundaries.slice(1, -1)) line(scene, view.x(time), 0, view.width, stage.theme.ink);
      context.globalAlpha = 1;
      line(scene, view.x(player.time), -STRIP, view.width, stage.theme.pin);
      context.transform(0, 1, 1, 0, 0, 0);
    }
  }
}
