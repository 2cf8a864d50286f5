// The plan view: own ship in the middle, bow up.

import { $, svg, updateChildren } from "./dom.js";

const RADIUS = 122;
const RANGES_NM = [0.5, 0.75, 1, 1.5, 3, 6, 12];
const VECTOR_MIN = 3;
const LABEL_OFFSET_PX = 13;
const planElement = $("#plan");
let rangeNm = 1;
let manualRangeNm = null;

const toCartesian = (bearingDeg, radius) =>
  [Math.sin((bearingDeg * Math.PI) / 180), -Math.cos((bearingDeg * Math.PI) / 180)].map((part) => +(part * radius).toFixed(1));
const createLine = ([x1, y1], [x2, y2], className) => svg("line", { x1, y1, x2, y2, class: className });
const createText = ([x, y], text, className) => svg("text", { x, y, class: className }, text);

export function drawPlan({ report, scale, cameras, selectedId, settings }) {
  const contacts = report?.contacts.filter((contact) => contact.bearing_deg !== null) ?? [];
  const own = report?.own_ship ?? {};
  updateAutoRange(contacts);
  const unitsPerNm = RADIUS / (manualRangeNm ?? rangeNm);
  updateChildren(planElement,
    svg("pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { width: 1, height: 6 })),
    svg("circle", { r: RADIUS, class: "sea" }),
    cameras.length ? createCameraSectors(cameras, report.camera) : createBlindSector(report, scale),
    [0.5, 1].map((fraction) => svg("circle", { r: RADIUS * fraction, class: "ring" })),
    Array.from({ length: 36 }, (_, index) => createLine(toCartesian(index * 10, RADIUS), toCartesian(index * 10, RADIUS + (index % 9 ? 3 : 7)), "ring")),
    own.heading_deg != null && createText(toCartesian(-own.heading_deg, RADIUS + 12), "N", "north"),
    createLine([0, 0], computeVector(own, own, unitsPerNm)?.end ?? [0, 0], "own"),
    svg("path", { class: "own", d: settings.ashore ? "M-4-4h8v8h-8z" : "M0-9Q5-3 4 7H-4Q-5-3 0-9z" }),
    svg("g", {}, createSymbols(contacts, own, selectedId, unitsPerNm)),
    createReadout(-188, -118, "Heading", own.heading_deg?.toFixed(0).replace("360", "0").padStart(3, "0").concat("°")),
    createReadout(188, -118, "Speed", own.speed_kn?.toFixed(1).concat(" kn")),
    createReadout(-188, 110, "UTC", report?.utc?.slice(11, 19)),
    svg("g", { class: "range", role: "button", tabindex: 0, "aria-label": "Change the plan's range" },
      svg("rect", { x: 120, y: 92, width: 78, height: 46 }),
      createReadout(188, 110, manualRangeNm ? "Range" : "Auto range", `${manualRangeNm ?? rangeNm} nm`)));
}

/** Increases the range at once, and decreases it with hysteresis, so that it does not oscillate. */
function updateAutoRange(contacts) {
  const relevant = contacts.filter((contact) => contact.box || contact.camera || contact.risk !== "clear");
  const maxRangeNm = Math.max(0.55, ...relevant.map((contact) => contact.range_nm ?? 0));
  const roundUpRange = (nm) => RANGES_NM.find((range) => range >= nm) ?? RANGES_NM.at(-1);
  rangeNm = Math.min(Math.max(rangeNm, roundUpRange(maxRangeNm)), roundUpRange(maxRangeNm * 1.2));
}

/** Returns the wedge clockwise from the bearing `from` to `to`, which is the greater. */
function createWedge([from, to], className) {
  const arc = `A${RADIUS} ${RADIUS} 0 ${Number(to - from > 180)} 1 ${toCartesian(to, RADIUS)}`;
  return svg("path", { class: className, d: `M0 0L${toCartesian(from, RADIUS)}${arc}z` });
}

const createSectorLabel = ([from, to], text) => createText(toCartesian((from + to) / 2, RADIUS * 0.72), text, "sector-label");

/** Returns the hatching and the label for what an only camera does not watch. */
function createBlindSector(report, scale) {
  const isHealthy = report?.health === "ok";
  if (!(isHealthy && scale)) {
    return [svg("circle", { r: RADIUS, class: "unwatched" }), createSectorLabel([0, 360], isHealthy ? "field of view not set" : "no camera")];
  }
  const sector = [scale.sector_deg[1], scale.sector_deg[0] + 360];
  return [createWedge(sector, "unwatched"), createSectorLabel(sector, "no camera")];
}

/** Returns each camera's sector, over a hatching that shows where no healthy camera looks. */
function createCameraSectors(cameras, shownName) {
  const located = cameras.filter((camera) => camera.sector_deg);
  const watching = located.filter(({ health }) => health === "ok");
  return svg("g", { id: "sectors" },
    svg("circle", { r: RADIUS, class: "unwatched" }),
    watching.map((camera) => createWedge(camera.sector_deg, "sea")),
    watching.map((camera) => createWedge(camera.sector_deg, `sector ${camera.name === shownName ? "shown" : ""}`)),
    located.map(({ name, health, sector_deg: sector }) => createSectorLabel(sector, health === "ok" ? name : `${name}: ${health ?? "starting"}`)));
}

/** Returns a vessel's relative course and the end of its vector, or null if either is unknown. */
function computeVector({ course_deg: course, speed_kn: speed }, own, unitsPerNm) {
  if (course == null || speed == null || own.heading_deg == null) return null;
  return { heading: course - own.heading_deg, end: toCartesian(course - own.heading_deg, (speed * unitsPerNm * VECTOR_MIN) / 60) };
}

function createSymbols(contacts, own, selectedId, unitsPerNm) {
  const plotted = contacts.filter(({ range_nm: range }) => range !== null && range * unitsPerNm <= RADIUS);
  const positions = new Map(plotted.map((contact) => [contact, toCartesian(contact.bearing_deg, contact.range_nm * unitsPerNm)]));
  const occupied = [[0, 0], ...positions.values()];
  return contacts.map((contact) => {
    const { id, bearing_deg: bearing, range_nm: range, risk } = contact;
    const name = id + ({ danger: "!!", warning: "!" }[risk] ?? "");
    const attributes = { class: `plot ${risk ?? ""} ${id === selectedId ? "selected" : ""}`, "data-select": id, "data-key": id };
    if (range === null) {
      return svg("g", attributes, createLine(toCartesian(bearing, 12), toCartesian(bearing, RADIUS), "bearing"), createText(toCartesian(bearing, RADIUS + 10), name));
    }
    const position = positions.get(contact);
    if (!position) {
      return svg("g", attributes,
        svg("path", { class: "beyond", transform: `rotate(${bearing})`, d: `M-4 ${6 - RADIUS}l4-6 4 6` }),
        (id === selectedId || risk !== "clear") && createText(toCartesian(bearing, RADIUS + 10), name));
    }
    const vector = computeVector(contact, own, unitsPerNm);
    return svg("g", { ...attributes, transform: `translate(${position})` },
      vector && createLine([0, 0], vector.end, "vector"),
      vector ? svg("path", { d: "M0-6L4 4.5h-8z", transform: `rotate(${vector.heading.toFixed()})` }) : svg("circle", { r: 4 }),
      createText(findLabelOffset(position, vector?.heading ?? 270, occupied), name));
  });
}

/** Returns the first free label offset abeam or astern of a symbol, and appends it to `occupied`. */
function findLabelOffset([x, y], heading, occupied) {
  const offsets = [90, -90, 180, 135, -135].map((turn) => toCartesian(heading + turn, LABEL_OFFSET_PX));
  const getClearance = ([dx, dy]) => Math.min(LABEL_OFFSET_PX - 1, ...occupied.map(([tx, ty]) => Math.hypot(x + dx - tx, y + dy - ty)));
  const offset = offsets.reduce((best, next) => (getClearance(next) > getClearance(best) ? next : best));
  occupied.push([x + offset[0], y + offset[1]]);
  return offset;
}

const createReadout = (x, y, name, value) =>
  svg("g", { class: `readout ${x > 0 ? "right" : ""}` }, createText([x, y], name, "caption"), createText([x, y + 17], value ?? "–"));

export function bindPlanEvents(selectContact) {
  const cycleRange = () => (manualRangeNm = RANGES_NM[RANGES_NM.indexOf(manualRangeNm) + 1] ?? null);
  planElement.onclick = ({ target }) => {
    const plot = target.closest("[data-select]");
    if (plot) selectContact(Number(plot.dataset.select));
    else if (target.closest(".range")) cycleRange();
  };
  planElement.onkeydown = ({ key }) => key === "Enter" && cycleRange();
}
