// A click that sounds just as playback passes a given time.

/** Seconds ahead that the click is handed to the audio clock. */
const LEAD = 0.3;

export class Click {
  #audio = null;
  #time = null;

  constructor(player) {
    this.player = player;
    player.addEventListener("time", () => this.#poll());
  }

  /** For the passage that is playing. Call from a key or a click: browsers start sound only then. */
  at(time) {
    this.#audio ??= new AudioContext();
    this.#audio.resume();
    this.#time = time;
  }

  #poll() {
    const { player } = this;
    if (!player.inPassage) this.#time = null;
    if (this.#time === null || player.media.seeking) return;
    const ahead = (this.#time - player.time) / player.rate;
    if (ahead > LEAD) return;
    this.#time = null;
    // The player's time is what is being heard, so count from what the context is putting out, not what it is computing.
    const { contextTime, performanceTime } = this.#audio.getOutputTimestamp();
    const heard = performanceTime ? contextTime + (performance.now() - performanceTime) / 1000 : this.#audio.currentTime;
    if (ahead > -0.05) this.#sound(Math.max(heard + ahead, this.#audio.currentTime));
  }

  #sound(when) {
    const tone = new OscillatorNode(this.#audio, { frequency: 1760 });
    const fade = new GainNode(this.#audio);
    fade.gain.setValueAtTime(0.6, when).exponentialRampToValueAtTime(0.001, when + 0.06);
    tone.connect(fade).connect(this.#audio.destination);
    tone.start(when);
    tone.stop(when + 0.06);
  }
}
