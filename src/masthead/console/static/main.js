// The entry point: routing between the views, and the subscription to view states.

import { bindAlertEvents, showAlerts } from "./alerts.js";
import { initBoard } from "./board.js";
import { $ } from "./dom.js";
import { initOwnShip, showOwnStatus } from "./own_ship.js";
import { initHistory, refreshHistory, setWatchTime } from "./history.js";
import { initRegions } from "./regions.js";
import { receiveSettings } from "./settings.js";
import { requestJson, subscribeToViewStates } from "./client.js";
import { colors, adaptPaletteToClock } from "./palette.js";
import { initAspectViewer } from "./aspect_viewer.js";
import { initUpload } from "./upload.js";
import { revealContact, showRegions, showWatch, setStatusOverlay, getViewRequest } from "./watch.js";

const VIEWS = ["watch", "history", "picture", "board"];
let availableViews = [];
let initialized = false;

function showCurrentView() {
  const current = availableViews.find((name) => location.hash === `#${name}`) ?? availableViews[0];
  for (const name of VIEWS) {
    $(`#view-${name}`).hidden = name !== current;
    $(`#tab-${name}`).hidden = !availableViews.includes(name);
    $(`#tab-${name}`).ariaCurrent = name === current ? "page" : null;
  }
  document.body.dataset.view = current;
  refreshHistory();
}

async function initViews(state) {
  const catalogue = await requestJson("GET", "catalogue");
  if (initialized) return;
  initialized = true;
  Object.assign(colors, catalogue.inks);
  initRegions(showRegions);
  for (const initView of [initOwnShip, initHistory, initUpload, initBoard, initAspectViewer]) initView(catalogue, state);
}

async function showState(state) {
  showAlerts(state);
  if (!initialized) await initViews(state);
  const watching = state.phase !== "no_source";
  const views = VIEWS.filter((name) => ({ watch: watching, history: state.has_history })[name] ?? true);
  setWatchTime(state.report?.utc);
  if (String(views) !== String(availableViews)) {
    availableViews = views;
    showCurrentView();
  }
  $("#sound").hidden = !watching;
  if (!watching) return adaptPaletteToClock();
  receiveSettings(state.settings);
  showOwnStatus(state.report?.own_status ?? null);
  await showWatch(state);
}

function handleDisconnect() {
  showAlerts(null);
  setStatusOverlay("Not live");
}

// A display that sleeps shows no alarm. Browsers grant wake locks only to localhost and HTTPS.
const requestWakeLock = () => document.hidden || navigator.wakeLock?.request().catch(() => {});

history.replaceState(null, "", location.pathname + location.hash); // the token is now a cookie
bindAlertEvents((contactId) => {
  location.hash = "watch";
  revealContact(contactId);
});
addEventListener("hashchange", showCurrentView);
document.addEventListener("visibilitychange", requestWakeLock);
requestWakeLock();
subscribeToViewStates({ getViewRequest, onState: showState, onDisconnect: handleDisconnect });
