// Draws an image on a canvas, with the bearing scale, the regions and the contacts over it.

import { colors, isNight } from "./palette.js";

const SCALE_HEIGHT_PX = 24;
const LABEL_HEIGHT_PX = 20;
const MAX_LABEL_TIERS = 12;
const MIN_BOX_PX = 22;

/** `width` and `height` are in CSS pixels. Returns the contacts' boxes and labels, for hit tests. */
export function drawScene(canvas, [width, height], { image, dark, report, cards, scale, selectedId, regions = [] }) {
  const pixelRatio = Math.min(devicePixelRatio, 2);
  const pixels = [width, height].map((side) => Math.round(side * pixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
    [canvas.width, canvas.height] = pixels;
    canvas.style.width = `${width}px`;
  }
  const context = canvas.getContext("2d", { alpha: false });
  context.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
  context.drawImage(image, 0, 0, width, height);
  if (isNight()) {
    context.fillStyle = `rgb(0 0 0 / ${dark ? 0.2 : 0.7})`;
    context.fillRect(0, 0, width, height);
  }
  context.font = `600 12px ${colors.font}`;
  context.textBaseline = "middle";
  for (const region of regions) drawRegion(context, region, width, height);
  if (scale) drawScale(context, scale.ticks, width);

  const zoom = width / report.width;
  // In a downscaled image, a distant light is smaller than a pixel.
  for (const { x, y, color, contact } of zoom < 1 ? report.lights : []) {
    if (contact === null || !colors[color]) continue;
    context.fillStyle = colors[color];
    context.beginPath();
    context.arc(x * zoom, y * zoom, width > 600 ? 1.5 : 1.1, 0, 2 * Math.PI);
    context.fill();
  }
  const labels = [];
  const targets = [];
  const labelAll = width > 600 && report.contacts.filter(({ box, risk }) => box || risk !== "clear").length <= 8;
  for (const card of cards) {
    const { id, risk, box: edges, kind, bearing_deg: bearing } = report.contacts.find((contact) => contact.id === card.id);
    const isAlarmed = report.alarms.some((alarm) => alarm.contact === id);
    const sign = risk === "danger" ? "!! " : risk === "warning" || isAlarmed ? "! " : "";
    const isImportant = id === selectedId || Boolean(sign);
    const box = edges && padBox(edges.map((edge) => edge * zoom));
    const hasName = id === selectedId || labelAll || (isImportant && width > 600);
    let text = `${sign}${id}${hasName ? `  ${card.name ?? card.title}` : ""}`;
    context.strokeStyle = sign ? colors.alarm : colors.mark;
    context.lineWidth = id === selectedId ? 2.5 : 1.25;
    if (box) {
      drawCorners(context, box);
      targets.push({ id, box });
    }
    // Label a contact with no box at the scale. Do the same for a mark, whose label would flash.
    let anchor = box;
    if (scale && bearing !== null && (!box || kind === "mark")) {
      const fraction = bearingToFraction(scale, bearing);
      const outside = fraction === 0 || fraction === 1;
      if (outside && !isImportant) continue;
      if (outside) text = fraction ? `${text}  ►` : `◄  ${text}`;
      else drawBearingLine(context, fraction * width, height);
      anchor = [fraction * width, SCALE_HEIGHT_PX, fraction * width, SCALE_HEIGHT_PX - 4];
    }
    if (anchor) targets.push({ id, box: drawLabel(context, text, anchor, [width, height], labels, id === selectedId) });
  }
  return targets;
}

/** Returns `bearingDeg` as a fraction of the image's width, clamped to 0 and 1. */
function bearingToFraction({ sector_deg: [from, to], ticks }, bearingDeg) {
  const degrees = bearingDeg - 360 * Math.round((bearingDeg - (from + to) / 2) / 360);
  const points = [[from, 0], ...ticks, [to, 1]];
  const next = points.findIndex(([tick]) => tick > degrees);
  if (next < 1) return Number(next < 0);
  const [[before, start], [after, end]] = points.slice(next - 1);
  return start + ((end - start) * (degrees - before)) / (after - before);
}

function drawBearingLine(context, x, height) {
  context.save();
  Object.assign(context, { lineWidth: 1, globalAlpha: 0.35 });
  context.setLineDash([2, 6]);
  context.beginPath();
  context.moveTo(x, SCALE_HEIGHT_PX);
  context.lineTo(x, height);
  context.stroke();
  context.restore();
}

function padBox([left, top, right, bottom]) {
  const [dx, dy] = [right - left, bottom - top].map((side) => Math.max(6, (MIN_BOX_PX - side) / 2));
  return [left - dx, top - dy, right + dx, bottom + dy];
}

function drawCorners(context, [left, top, right, bottom]) {
  const arm = Math.min(12, (right - left) / 3, (bottom - top) / 3);
  context.beginPath();
  for (const [x, dx] of [[left, arm], [right, -arm]]) {
    for (const [y, dy] of [[top, arm], [bottom, -arm]]) {
      context.moveTo(x + dx, y);
      context.lineTo(x, y);
      context.lineTo(x, y + dy);
    }
  }
  strokeWithOutline(context);
}

/** Draws a label with a leader line, avoiding `labels`, and appends it to them. Returns its box. */
function drawLabel(context, text, [left, top, right, bottom], [width, height], labels, filled) {
  const labelWidth = context.measureText(text).width + 14;
  const middle = (left + right) / 2;
  const x = Math.max(2, Math.min(middle - labelWidth / 2, width - labelWidth - 2));
  const isFree = (y) => y >= SCALE_HEIGHT_PX && y + LABEL_HEIGHT_PX <= height && !labels.some((other) =>
    x < other.x + other.labelWidth + 3 && other.x < x + labelWidth + 3 && Math.abs(y - other.y) < LABEL_HEIGHT_PX + 3);
  const offsets = Array.from({ length: MAX_LABEL_TIERS }, (_, tier) => 12 + tier * (LABEL_HEIGHT_PX + 4));
  const positions = [...offsets.map((offset) => top - LABEL_HEIGHT_PX - offset), ...offsets.map((offset) => bottom + offset)];
  const y = positions.find(isFree) ?? Math.max(SCALE_HEIGHT_PX, top);
  const above = y < top;
  labels.push({ x, y, labelWidth });
  context.lineWidth = 1;
  context.beginPath();
  context.moveTo(middle, above ? top - 2 : bottom + 2);
  context.lineTo(middle, above ? y + LABEL_HEIGHT_PX : y);
  context.stroke();
  context.beginPath();
  context.roundRect(x, y, labelWidth, LABEL_HEIGHT_PX, 4);
  context.fillStyle = filled ? context.strokeStyle : colors.backdrop;
  context.fill();
  context.stroke();
  context.fillStyle = filled ? "#000" : context.strokeStyle;
  context.textAlign = "left";
  context.fillText(text, x + 7, y + LABEL_HEIGHT_PX / 2 + 0.5);
  return [x, y, x + labelWidth, y + LABEL_HEIGHT_PX];
}

function drawScale(context, ticks, width) {
  // A wide lens gives a degree the fewest pixels at the center.
  const degreePx = width * Math.min(1, ...ticks.slice(1).map(([, fraction], index) => fraction - ticks[index][1]));
  const minSpacingPx = 1.1 * context.measureText("120° Stbd").width;
  const labelStepDeg = [1, 2, 5, 10, 15, 20, 30].find((step) => step * degreePx > minSpacingPx) ?? 45;
  context.fillStyle = colors.backdrop;
  context.fillRect(0, 0, width, SCALE_HEIGHT_PX);
  context.fillStyle = colors.mark;
  context.textAlign = "center";
  for (const [degrees, fraction] of ticks) {
    const x = Math.round(fraction * width);
    const major = degrees % labelStepDeg === 0;
    if (major || degreePx > 5 || degrees % 5 === 0) context.fillRect(x, SCALE_HEIGHT_PX - (major ? 7 : 3), 1, major ? 7 : 3);
    const wrappedDeg = ((degrees + 540) % 360) - 180;
    const text = { 0: "Ahead", "-180": "Astern" }[wrappedDeg] ?? `${Math.abs(wrappedDeg)}° ${wrappedDeg > 0 ? "Stbd" : "Port"}`;
    if (major && x > 26 && x < width - 26) context.fillText(text, x, 9.5);
  }
}

function drawRegion(context, { name, polygon, isMask, isLine, isDraft }, width, height) {
  const corners = polygon.map(([x, y]) => [x * width, y * height]);
  context.beginPath();
  for (const corner of corners) context.lineTo(...corner);
  context.closePath();
  context.fillStyle = isMask ? "rgb(0 0 0 / 0.55)" : "transparent";
  context.fill();
  Object.assign(context, { strokeStyle: colors.mark, lineWidth: 1.5 });
  strokeWithOutline(context, isMask ? [2, 3] : isLine ? [] : [9, 5]);
  if (isDraft) {
    context.beginPath();
    for (const [x, y] of corners) context.rect(x - 2, y - 2, 4, 4);
    context.lineWidth = 4;
    return strokeWithOutline(context);
  }
  const [x, y] = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
  const labelWidth = context.measureText(name).width + 12;
  context.beginPath();
  context.roundRect(x - labelWidth / 2, y - LABEL_HEIGHT_PX / 2, labelWidth, LABEL_HEIGHT_PX, 4);
  context.fillStyle = colors.backdrop;
  context.fill();
  Object.assign(context, { fillStyle: colors.mark, textAlign: "center" });
  context.fillText(name, x, y + 0.5);
}

/** Strokes the current path over a dark outline, so that it is visible against any sky. */
function strokeWithOutline(context, dashPattern = []) {
  context.save();
  Object.assign(context, { strokeStyle: colors.backdrop, lineWidth: context.lineWidth + 2.5, lineCap: "square", lineJoin: "round" });
  context.stroke();
  context.restore();
  context.setLineDash(dashPattern);
  context.stroke();
  context.setLineDash([]);
}
