// The history view: filters, the list of the event log's rows, and the selected row.

import { requestJson } from "./client.js";
import { $, html, updateChildren, updateKeepingFocus } from "./dom.js";
import { createCrossingTable, createEventDetails, createEventRow, formatDateTime, getEventKey } from "./history_rows.js";
import { showReplay } from "./replay.js";
import { drawTimeline, selectIntervalS } from "./timeline.js";

const PAGE_SIZE = 50;
const MAX_ROW_COUNT = 1000;
const REFRESH_INTERVAL_MS = 3000;
const root = $("#view-history");
const form = $("#history-filters");
const list = $("#events");
// The end of the period, or null to follow the latest row.
let endMs = null;
let watchTimeMs = null;
let shownEndMs = 0;
let zoomRange = null;
let rowLimit = PAGE_SIZE;
let rows = [];
let selectedRow = null;
let requestCount = 0;
let isLoading = false;

const toIso = (timeMs) => new Date(timeMs).toISOString();
const getPeriodMs = () => 1000 * form.elements.period.value;

/** Sets the watch's own time, which in a replay or the demo is not this device's. */
export const setWatchTime = (utc) => (watchTimeMs = utc ? Date.parse(utc) : null);

export function initHistory(catalogue) {
  updateChildren($("#event-types"), Object.values(catalogue.statuses).map(({ name }) => html("option", { value: name })));
  setInterval(() => document.hidden || isLoading || refreshHistory(), REFRESH_INTERVAL_MS);
}

/** Returns the start and end of the displayed period, or null for the rows that have no date. */
function resolveRange({ first_utc: firstUtc, last_utc: lastUtc, has_undated: hasUndated, is_large: isLarge }) {
  const { period } = form.elements;
  $("[value=undated]", period).hidden = !hasUndated;
  // Counting the whole of a large log at every refresh would take CPU time from the watch.
  $("[value=Infinity]", period).hidden = isLarge;
  if (isLarge && period.value === "Infinity") period.value = 86400;
  if (hasUndated && !firstUtc) period.value = "undated";
  if (period.value === "undated") return null;
  if (period.value === "Infinity") endMs = null;
  shownEndMs = endMs ?? 1000 + (Math.max(watchTimeMs, Date.parse(lastUtc) || 0) || Date.now());
  // A log that is shorter than the period fills the timeline.
  const firstMs = endMs === null ? Math.min(Date.parse(firstUtc) || Infinity, shownEndMs - 60_000) : -Infinity;
  return zoomRange ?? [Math.max(shownEndMs - getPeriodMs(), firstMs), shownEndMs];
}

function createQuery(range, extra) {
  const { kind, type, mmsi } = form.elements;
  const times = range ? { since: toIso(range[0]), until: toIso(range[1]) } : { undated: true };
  const values = { kind: kind.value, type: type.value.trim(), mmsi: mmsi.value.trim(), ...times, ...extra };
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value));
}

/** Loads and displays the rows that the filters select, if the view is visible. */
export async function refreshHistory() {
  showReplay(root.hidden ? null : selectedRow);
  if (root.hidden) return;
  const requestNumber = ++requestCount;
  isLoading = true;
  try {
    if (!form.elements.mmsi.validity.valid) throw new Error("An MMSI is up to nine digits.");
    const range = resolveRange(await requestJson("GET", "events/range"));
    const intervalS = range ? selectIntervalS(range) : 3600;
    const origin = toIso(new Date(range?.[0] ?? 0).setHours(0, 0, 0, 0));
    const [nextRows, counts, crossings] = await Promise.all([
      `events?${createQuery(range, { limit: rowLimit })}`,
      `events/counts?${createQuery(range, { interval_s: intervalS, origin })}`,
      `events/counts?${createQuery(range, { kind: "crossing", origin })}`,
    ].map((path) => requestJson("GET", path)));
    if (requestNumber !== requestCount) return;
    rows = nextRows;
    selectedRow &&= rows.find((row) => getEventKey(row) === getEventKey(selectedRow)) ?? selectedRow;
    $("#history-csv").href = `/api/events.csv?${createQuery(range)}`;
    $("#history-range").textContent = range ? range.map(formatDateTime).join(" – ") : "Videos with no date";
    $("#timeline").hidden = !range;
    if (range) drawTimeline(range, intervalS, Date.parse(origin), counts, rows);
    updateChildren($("#crossings"), createCrossingTable(crossings));
    for (const name of ["earlier", "later"]) form.elements[name].disabled = !range || getPeriodMs() === Infinity;
    form.elements.latest.hidden = endMs === null && !zoomRange;
    renderRows("Nothing was logged that matches. That does not mean that nothing passed.");
  } catch (error) {
    if (requestNumber !== requestCount) return;
    rows = [];
    $("#timeline").hidden = true;
    updateChildren($("#crossings"));
    renderRows(error.message);
  } finally {
    if (requestNumber === requestCount) isLoading = false;
  }
}

function renderRows(emptyText) {
  const selectedKey = selectedRow && getEventKey(selectedRow);
  const more = rowLimit < MAX_ROW_COUNT
    ? html("button", { type: "button", "data-more": "" }, "Show more")
    : "Choose a shorter period, or download the CSV, for the rest.";
  updateKeepingFocus(list, () => updateChildren(list,
    rows.map((row) => createEventRow(row, getEventKey(row) === selectedKey)),
    rows.length === rowLimit && html("li", { class: "none hint", "data-key": "more" }, more),
    !rows.length && html("li", { class: "none hint" }, emptyText)));
  root.classList.toggle("has-selection", Boolean(selectedRow));
  updateChildren($("#event-details"), createEventDetails(selectedRow));
}

function changeRange(nextEndMs, nextZoomRange = null) {
  [endMs, zoomRange, rowLimit] = [nextEndMs, nextZoomRange, PAGE_SIZE];
  refreshHistory();
}

list.onclick = ({ target }) => {
  if (target.closest("[data-more]")) {
    rowLimit = Math.min(2 * rowLimit, MAX_ROW_COUNT);
    return refreshHistory();
  }
  const row = rows.find((item) => getEventKey(item) === target.closest("[data-key]")?.dataset.key);
  if (!row) return;
  selectedRow = row;
  renderRows();
  showReplay(row);
  $("#event-panel").scrollIntoView({ block: "start" });
};
$("#timeline").onclick = ({ target }) => {
  const { start, end } = target.closest("[data-start]")?.dataset ?? {};
  if (start) changeRange(endMs, [Number(start), Number(end)]);
};
form.onclick = ({ target: { name } }) => {
  if (name === "latest") form.elements.day.value = "";
  const stepCount = { earlier: -1, later: 1 }[name];
  if (stepCount || name === "latest") changeRange(stepCount ? shownEndMs + stepCount * getPeriodMs() : null);
};
form.oninput = ({ target }) => {
  if (target.name === "day" && target.value && target.validity.valid) {
    form.elements.period.value = 86400;
    changeRange(new Date(`${target.value}T00:00`).getTime() + getPeriodMs());
  } else changeRange(endMs, target.name === "period" ? null : zoomRange);
};
form.onsubmit = (event) => event.preventDefault();
