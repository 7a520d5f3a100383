// The stretch of the song that is on screen.

import { clamp } from "../../lib/time.js";

/** Seconds across the screen at the closest zoom. */
const CLOSEST = 2;

export class Viewport {
  start = 0;
  width = 1;

  constructor(duration, span = duration) {
    this.duration = duration;
    this.span = Math.min(span, duration);
  }

  get end() {
    return this.start + this.span;
  }

  x(time) {
    return ((time - this.start) / this.span) * this.width;
  }

  time(x) {
    return clamp(this.start + (x / this.width) * this.span, 0, this.duration);
  }

  scrollTo(start) {
    this.start = clamp(start, 0, this.duration - this.span);
  }

  /** Zooms in by `factor`, keeping `anchor` where it is on screen. */
  zoom(factor, anchor) {
    const share = clamp((anchor - this.start) / this.span, 0, 1);
    this.span = clamp(this.span / factor, Math.min(CLOSEST, this.duration), this.duration);
    this.scrollTo(anchor - share * this.span);
  }

  /** Scrolls only if `time` is off screen or at its edge, and then puts it `share` of the way across. */
  reveal(time, share = 0.3) {
    if (time < this.start || time > this.end - 0.02 * this.span) this.scrollTo(time - share * this.span);
  }
}
