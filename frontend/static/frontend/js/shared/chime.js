/** The chime that says it is the rater's move. */

import { byId } from "./dom.js";
import { load, save } from "./storage.js";

const NOTES_HZ = [660, 880];
let muted = load("muted", /** @type {boolean} */ (false));
/** @type {AudioContext | undefined} */
let audio;

export function chime() {
  if (muted) return;
  const context = (audio ??= new AudioContext());
  void context.resume();
  NOTES_HZ.forEach((frequency, index) => {
    const start = context.currentTime + index * 0.14;
    const note = new OscillatorNode(context, { frequency });
    const volume = new GainNode(context, { gain: 0 });
    volume.gain.setValueAtTime(0, start);
    volume.gain.linearRampToValueAtTime(0.16, start + 0.02);
    volume.gain.exponentialRampToValueAtTime(0.001, start + 0.5);
    note.connect(volume).connect(context.destination);
    note.start(start);
    note.stop(start + 0.5);
  });
}

export function toggleMute() {
  muted = !muted;
  save("muted", muted);
  byId("mute").ariaPressed = String(muted);
  chime();
}

byId("mute").ariaPressed = String(muted);
byId("mute").addEventListener("click", toggleMute);
