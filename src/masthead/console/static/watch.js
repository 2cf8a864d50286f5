// The watch view.

import { $, loadImage } from "./dom.js";
import { rankAlarms } from "./alerts.js";
import { bindTileEvents, showTiles } from "./camera_tiles.js";
import { addCorner, getEditedCamera, setShownCamera } from "./regions.js";
import { adaptPalette } from "./palette.js";
import { drawPlan, bindPlanEvents } from "./plan_view.js";
import { Scene } from "./scene.js";

// Numbers that change faster than this are unreadable.
const TEXT_INTERVAL_MS = 450;
const root = $("#view-watch");
let requestedId = null;
let requestedCamera = null; // until a contact is selected, whose camera is then shown
let scrollTargetId = null;
let knownAlarmKeys = new Set();
let inset = null;
let lastTextUpdate = { timeMs: -Infinity };

const selectContact = (id) => ([requestedId, requestedCamera] = [id, null]);
class LiveScene extends Scene {
  handleTap(point) {
    addCorner(point) || super.handleTap(point);
  }
}
const scene = new LiveScene(root, selectContact);
bindPlanEvents(selectContact);
bindTileEvents((name) => (requestedCamera = name));

/** Selects the contact `id`, and scrolls its card into view once that is expanded. */
export const revealContact = (id) => selectContact((scrollTargetId = id));

/** Selects the contact of a new or escalated alarm, unless a higher-ranked alarm is sounding. */
function followNewAlarm(report) {
  const getKey = ({ id, level }) => `${id} ${level}`;
  const alarms = rankAlarms(report);
  const first = alarms.find((alarm) => !alarm.acknowledged);
  if (first && !knownAlarmKeys.has(getKey(first))) {
    selectContact(first.contact);
    $(".contacts", root).scrollTop = 0; // alarmed contacts are listed first
  }
  knownAlarmKeys = new Set(alarms.map(getKey));
}

export const showRegions = (regions) => scene.redraw({ regions });
export const getViewRequest = () => ({
  width_px: root.hidden || document.hidden ? 0 : scene.widthPx,
  selected_id: requestedId,
  camera: getEditedCamera() ?? requestedCamera,
});

/** Displays `text` over the image and dims the view as stale. An empty `text` clears both. */
export function setStatusOverlay(text = "") {
  root.classList.toggle("stale", Boolean(text));
  // With only the camera lost, AIS and radar still keep the list and the plan current.
  root.classList.toggle("offline", text === "Not live");
  if ($(".status-overlay", root).textContent !== text) $(".status-overlay", root).textContent = text;
}

export async function showWatch(state) {
  const { report, image_url: imageUrl, cards, selected_id: selectedId, scale, dark } = state;
  setStatusOverlay(state.status_overlay ?? "");
  followNewAlarm(report);
  if (requestedId !== null && !cards.some(({ id }) => id === requestedId)) requestedId = null;
  if (scrollTargetId !== requestedId) scrollTargetId = null;
  showTiles(state);
  if (imageUrl) {
    setShownCamera(report.camera);
    if (dark !== null) adaptPalette(dark);
    scene.redraw({ image: await loadImage(imageUrl), dark, report, cards, scale, selectedId });
    scene.canvas.dataset.frame = report.frame;
  }
  if (state.inset_changed) inset = state.inset;
  const due = state.inset_changed || performance.now() - lastTextUpdate.timeMs > TEXT_INTERVAL_MS
    || selectedId !== lastTextUpdate.selectedId || scrollTargetId !== null;
  if (root.hidden || !due) return;
  lastTextUpdate = { timeMs: performance.now(), selectedId };
  scene.showContacts({ ...state, selectedId }, inset, "No contacts. That does not mean that the sea is clear.");
  drawPlan({ ...state, selectedId });
  if (selectedId !== null && selectedId === scrollTargetId) {
    scrollTargetId = null;
    $(`.contact[data-key="${selectedId}"]`, root).scrollIntoView({ block: "nearest" });
  }
}
