// Alarm sounds. They loop in Web Audio, because browsers throttle timers in background tabs.

import { $ } from "./dom.js";

// The frequency in Hz of each eighth of a second; 0 is silence.
const PATTERNS_HZ = {
  danger: [1320, 990, 1320, 990, 1320, 990, 0, 0],
  warning: [880, 0, 880, 0, 880, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
  fault: [660, 660, 440, 440, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
};
const audio = new AudioContext();
const button = $("#sound");
let playing = {};

function playPattern(frequenciesHz, loop) {
  const stepSamples = Math.round(audio.sampleRate / 8);
  const buffer = audio.createBuffer(1, stepSamples * frequenciesHz.length, audio.sampleRate);
  const samples = buffer.getChannelData(0);
  for (let index = 0; index < samples.length; index++) {
    const fade = Math.min(1, (index % stepSamples) / 200, (stepSamples - (index % stepSamples)) / 200);
    samples[index] = 0.8 * fade * Math.sin((2 * Math.PI * frequenciesHz[Math.floor(index / stepSamples)] * index) / audio.sampleRate);
  }
  const source = new AudioBufferSourceNode(audio, { buffer, loop });
  source.connect(audio.destination);
  source.start();
  return source;
}

/** Loops the pattern named `patternName` until the next call. Undefined stops the sound. */
export function setAlarmSound(patternName) {
  if (patternName === playing.patternName) return;
  playing.source?.stop();
  playing = { patternName, source: patternName && playPattern(PATTERNS_HZ[patternName], true) };
}

function updateSoundButton() {
  const isEnabled = audio.state === "running";
  button.textContent = isEnabled ? "Test sound" : "Turn sound on";
  button.classList.toggle("urgent", !isEnabled);
}

// Browsers allow no sound before the first tap.
for (const event of ["click", "keydown"]) addEventListener(event, () => audio.resume());
button.onclick = () => playPattern(PATTERNS_HZ.warning.slice(0, 3), false);
audio.onstatechange = updateSoundButton;
updateSoundButton();
