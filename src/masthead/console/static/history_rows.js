// Builds the elements that describe rows of the event log.

import { createPhrases, html } from "./dom.js";

const DATE_TIME = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const KIND_NAMES = { track: "Passage", alarm: "Alarm", crossing: "Crossing" };
const SENSOR_NAMES = { hull: "hull", lights: "lights", ais: "AIS", radar: "radar" };
const ARROWS = { left_to_right: "→", right_to_left: "←", top_to_bottom: "↓", bottom_to_top: "↑" };
const END_REASONS = {
  clear: "Passed clear",
  timed_out: "No longer seen",
  left_zone: "Left the zone",
  merged: "Joined another alarm",
  source_ended: "The watch ended",
};

export const getEventKey = ({ run, number }) => `${run}/${number}`;
export const formatDateTime = (time) => DATE_TIME.format(new Date(time));
const isThisYear = (time) => new Date(time).getFullYear() === new Date().getFullYear();
export const formatDay = (time) => (isThisYear(time) ? DAY : DATE).format(new Date(time));
export const formatTime = (time) => TIME.format(new Date(time));
const toWords = (text) => text?.replaceAll("_", " ");
const capitalize = (text) => text && text[0].toUpperCase() + text.slice(1);

/** Returns `totalS` as minutes and seconds, with hours if there are any: 4:05 or 1:04:05. */
export function formatDuration(totalS) {
  const roundedS = Math.round(totalS);
  const [hours, minutes, seconds] = [roundedS / 3600, (roundedS / 60) % 60, roundedS % 60].map(Math.floor);
  const pad = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds)}`;
}

/** Returns the time of `step`, such as "start": by the clock, or else from the video's start. */
function formatStep(row, step) {
  if (row[`${step}_s`] === null) return null;
  return row[`${step}_utc`] ? formatTime(row[`${step}_utc`]) : formatDuration(row[`${step}_s`]);
}

const formatIdentity = ({ type, status }) => [type, toWords(status)?.replace("power ", "power-")].filter(Boolean).join(", ");
const formatSource = ({ source }) => (source.includes("://") ? source : source.split(/[\\/]/).at(-1));
const formatClosest = ({ closest_nm: closestNm }) => closestNm !== null && `${closestNm.toFixed(2)} nm`;
const formatEndReason = ({ end_reason: reason }) => reason && (END_REASONS[reason] ?? capitalize(toWords(reason)));

function formatTitle(row) {
  if (row.kind === "alarm") return row.title;
  if (row.kind === "crossing") return `${row.line} ${ARROWS[row.direction]}`;
  return row.name ?? (capitalize(formatIdentity(row)) || "Vessel");
}

const createThumbnail = (row) => (row.has_thumbnail
  ? html("img", { class: "thumbnail", src: `/api/events/${getEventKey(row)}/thumbnail.jpg`, alt: "", loading: "lazy" })
  : html("span", { class: "thumbnail" }, row.seen_by.map((sensor) => SENSOR_NAMES[sensor]).join(", ") || "No picture"));

export function createEventRow(row, isSelected) {
  const closest = formatClosest(row);
  const vessel = [row.kind !== "track" && row.name, (row.name || row.kind !== "track") && formatIdentity(row)];
  const details = {
    track: [...vessel, `for ${formatDuration(row.end_s - row.start_s)}`, closest && `closest ${closest}`],
    alarm: [row.name, row.acknowledged_s !== null && "acknowledged", formatEndReason(row)?.toLowerCase()],
    crossing: [toWords(row.direction), ...vessel],
  }[row.kind];
  return html("li", { class: `event ${row.level ?? ""}`, "data-key": getEventKey(row) },
    html("button", { type: "button", "aria-pressed": String(isSelected) },
      createThumbnail(row),
      html("strong", {}, formatTitle(row)),
      html("span", { class: "risk" }, row.level ?? KIND_NAMES[row.kind]),
      createPhrases(row.start_utc ? `${formatDay(row.start_utc)} ${formatStep(row, "start")}` : `${formatSource(row)} at ${formatStep(row, "start")}`, ...details)));
}

export function createEventDetails(row) {
  if (!row) return html("p", { class: "none hint" }, "Choose an alarm to replay its minute, or a passage to see her.");
  const steps = {
    track: { "First seen": "start", "Last seen": "end" },
    alarm: { Raised: "start", Escalated: "escalated", Acknowledged: "acknowledged", [row.end_reason ? "Ended" : "Standing at"]: "end" },
    crossing: { Crossed: "start" },
  }[row.kind];
  const facts = [
    ...Object.entries(steps).map(([name, step]) => [name, formatStep(row, step)]),
    ["Why it ended", row.kind === "alarm" && formatEndReason(row)],
    ["Direction", capitalize(toWords(row.direction))],
    ["Name", row.kind !== "track" && row.name],
    ["MMSI", row.mmsi],
    ["Type", capitalize(formatIdentity(row))],
    ["Closest", formatClosest(row)],
    ["Seen by", capitalize(row.seen_by.map((sensor) => SENSOR_NAMES[sensor]).join(", "))],
    row.camera ? ["Camera", row.camera] : ["Source", formatSource(row)],
  ];
  return [
    row.kind !== "alarm" && row.has_thumbnail && createThumbnail(row),
    html("h2", {}, formatTitle(row)),
    html("dl", {}, facts.filter(([, value]) => value).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
    row.text && html("p", { class: "advice" },
      html("span", { class: "hint" }, "What it said at the time"),
      html("span", {}, row.text),
      !row.text.includes(row.advice ?? "") && html("span", {}, row.advice)),
  ];
}

/** Returns a table of `counts`, with a row for each hour and a column for each line and direction. */
export function createCrossingTable(counts) {
  if (!counts.length) return null;
  const columns = [...Map.groupBy(counts, ({ line, direction }) => `${line} ${ARROWS[direction]}`)].toSorted();
  const hours = [...new Set(counts.map(({ start_utc: utc }) => utc))].toReversed();
  const createRow = (heading, isIncluded) => html("tr", {},
    html("th", { scope: "row" }, heading),
    columns.map(([, items]) => html("td", {}, items.filter(isIncluded).reduce((sum, { count }) => sum + count, 0))));
  return html("table", {},
    html("thead", {}, html("tr", {},
      html("th", {}, "Crossings"),
      columns.map(([name, [{ direction }]]) => html("th", { scope: "col", title: toWords(direction) }, name)))),
    html("tbody", {},
      createRow("Total", () => true),
      hours.filter(Boolean).map((utc) => createRow(`${formatDay(utc)} ${formatTime(utc).slice(0, 5)}`, (item) => item.start_utc === utc))));
}
