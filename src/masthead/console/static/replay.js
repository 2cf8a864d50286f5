// Plays the frames around a past alarm. It never touches the live alerts or their sound.

import { requestJson } from "./client.js";
import { $, loadImage } from "./dom.js";
import { formatDuration, formatTime, getEventKey } from "./history_rows.js";
import { drawScene } from "./overlay.js";

const TICK_MS = 100;
const CLIP_MARGIN_S = 30;
const root = $("#replay");
const canvas = $("canvas", root);
const { play: playButton, seek: slider, position: positionOutput } = root.elements;
let eventKey = null;
let contactId = null;
let frames = [];
let positionS = 0;
let timer = null;
let requestedFrame = null;
let scene = null;

/** Plays the clip of `row` if it is an alarm, or else stops. A repeated call adds any new frames. */
export async function showReplay(row) {
  const key = row?.kind === "alarm" ? getEventKey(row) : null;
  if (key !== eventKey) {
    [eventKey, frames, requestedFrame, scene] = [key, [], null, null];
    setPlaying(false);
    showMessage("Loading…");
  }
  root.hidden = !key;
  contactId = row?.contact;
  if (!key || frames.at(-1)?.offset_s > CLIP_MARGIN_S - 1) return;
  const next = await requestJson("GET", `events/${key}/clip`).catch((error) => error);
  if (key !== eventKey) return;
  if (!next.length) return frames.length || showMessage(next.message ?? "No pictures of this alarm are kept.");
  const isFirstLoad = !frames.length;
  frames = next;
  Object.assign(slider, { min: Math.floor(frames[0].offset_s), max: Math.ceil(frames.at(-1).offset_s) });
  if (!isFirstLoad) return;
  showMessage("");
  seekTo(frames[0].offset_s);
  setPlaying(true);
}

function showMessage(text) {
  $(".replay-message", root).textContent = text;
  canvas.hidden = playButton.disabled = slider.disabled = Boolean(text);
  if (text) positionOutput.value = "";
}

function setPlaying(isPlaying) {
  clearInterval(timer);
  timer = null;
  playButton.textContent = isPlaying ? "Pause" : "Play";
  if (!isPlaying) return;
  if (positionS >= frames.at(-1).offset_s) seekTo(frames[0].offset_s);
  let previousMs = performance.now();
  timer = setInterval(() => {
    const nowMs = performance.now();
    seekTo(positionS + (nowMs - previousMs) / 1000);
    previousMs = nowMs;
    if (positionS >= frames.at(-1).offset_s) setPlaying(false);
  }, TICK_MS);
}

/** Displays the last frame at or before `offsetS`, in seconds from the alarm. */
async function seekTo(offsetS) {
  slider.value = positionS = offsetS;
  const frame = frames.findLast((item) => item.offset_s <= offsetS) ?? frames[0];
  if (frame === requestedFrame) return;
  requestedFrame = frame;
  const key = eventKey;
  const image = await loadImage(`/api/events/frames/${frame.id}.jpg`).catch(() => null);
  // On a slow link, a frame that playback has passed is still newer than the one displayed.
  const isNewer = timer && frame.offset_s <= positionS && !(scene?.offsetS > frame.offset_s);
  if (!image || key !== eventKey || !(frame === requestedFrame || isNewer)) return;
  const contacts = frame.contacts.map((contact) => ({ ...contact, bearing_deg: null }));
  const cards = contacts.map(({ id, label }) => ({ id, title: label }));
  scene = { image, dark: frame.dark, report: { ...frame, contacts }, cards, selectedId: contactId, offsetS: frame.offset_s };
  canvas.dataset.offset = frame.offset_s;
  const relative = `${formatDuration(Math.abs(frame.offset_s))} ${frame.offset_s < 0 ? "before" : "after"}`;
  positionOutput.value = slider.ariaValueText = [frame.utc && formatTime(frame.utc), relative].filter(Boolean).join(" · ");
  drawFrame();
}

function drawFrame() {
  const { clientWidth, clientHeight } = canvas.parentElement;
  if (!scene || !clientWidth) return;
  const zoom = Math.min(clientWidth / scene.image.width, clientHeight / scene.image.height);
  drawScene(canvas, [scene.image.width, scene.image.height].map((side) => Math.max(1, Math.floor(side * zoom))), scene);
}

playButton.onclick = () => setPlaying(!timer);
slider.oninput = () => seekTo(Number(slider.value));
new ResizeObserver(drawFrame).observe(canvas.parentElement);
addEventListener("palette", drawFrame);
