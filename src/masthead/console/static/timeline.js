// The history's timeline: a lane for each kind of row, with a bar for each interval.

import { $, svg, updateChildren } from "./dom.js";
import { formatDay, formatTime } from "./history_rows.js";

const INTERVALS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200, 86400, 604800, 2592000, 31536000];
const MAX_INTERVAL_COUNT = 60;
const LANES = { alarm: "Alarms", track: "Passages", crossing: "Crossings" };
const LANE_HEIGHT_PX = 30;
const LABEL_WIDTH_PX = 110;
const MIN_TICK_SPACING_PX = 84;

export const selectIntervalS = ([startMs, endMs]) =>
  INTERVALS_S.find((intervalS) => (endMs - startMs) / 1000 / intervalS <= MAX_INTERVAL_COUNT) ?? INTERVALS_S.at(-1);

/** `counts` are by intervals of `intervalS` from `originMs`. Each of `rows` is underlined for its duration. */
export function drawTimeline([startMs, endMs], intervalS, originMs, counts, rows) {
  const root = $("#timeline svg");
  const widthPx = root.clientWidth - LABEL_WIDTH_PX;
  const toX = (timeMs) => LABEL_WIDTH_PX + widthPx * Math.min(1, Math.max(0, (timeMs - startMs) / (endMs - startMs)));
  const createSpan = (fromMs, toMs, attributes, ...children) =>
    svg("rect", { x: toX(fromMs), width: Math.max(2, toX(toMs) - toX(fromMs) - 1), ...attributes }, children);

  const lanes = Object.entries(LANES).map(([kind, name], index) => {
    const baseY = (index + 1) * LANE_HEIGHT_PX;
    const intervals = [...Map.groupBy(counts.filter((item) => item.kind === kind), (item) => Date.parse(item.start_utc))]
      .map(([timeMs, items]) => ({ timeMs, count: items.reduce((sum, item) => sum + item.count, 0) }));
    // An earlier interval holds rows that began before the period, and lasted into it.
    const visible = intervals.filter(({ timeMs }) => timeMs + 1000 * intervalS > startMs);
    const maxCount = Math.max(...visible.map(({ count }) => count));
    return svg("g", { class: `lane-${kind}` },
      svg("text", { y: baseY - 6 }, name),
      svg("text", { class: "total", x: LABEL_WIDTH_PX - 8, y: baseY - 6 }, intervals.reduce((sum, { count }) => sum + count, 0)),
      svg("line", { x1: LABEL_WIDTH_PX, x2: toX(endMs), y1: baseY, y2: baseY }),
      rows.filter((row) => row.kind === kind && row.start_utc).map((row) =>
        createSpan(Date.parse(row.start_utc), Date.parse(row.end_utc), { class: "duration", y: baseY - 3, height: 3 })),
      visible.map(({ timeMs, count }) => {
        const [toMs, height] = [timeMs + 1000 * intervalS, 5 + ((LANE_HEIGHT_PX - 10) * count) / maxCount];
        return createSpan(timeMs, toMs, { y: baseY - height, height, rx: 1.5, "data-start": timeMs, "data-end": toMs },
          svg("title", {}, `${count} from ${formatDay(timeMs)} ${formatTime(timeMs)}`));
      }));
  });

  const minStepMs = ((endMs - startMs) * MIN_TICK_SPACING_PX) / widthPx;
  const stepMs = 1000 * (INTERVALS_S.find((stepS) => 1000 * stepS >= minStepMs) ?? Math.ceil(minStepMs / 1000));
  const ticks = [];
  for (let timeMs = originMs + stepMs * Math.ceil((startMs - originMs) / stepMs); timeMs < endMs; timeMs += stepMs) {
    const [x, time] = [toX(timeMs), formatTime(timeMs)];
    const label = stepMs >= 864e5 || time === "00:00:00" ? formatDay(timeMs) : time.slice(0, stepMs < 60_000 ? 8 : 5);
    ticks.push(svg("line", { x1: x, x2: x, y1: 4, y2: 3 * LANE_HEIGHT_PX + 4 }));
    if (x < toX(endMs) - 36) ticks.push(svg("text", { class: "tick", x, y: 3 * LANE_HEIGHT_PX + 16 }, label));
  }
  updateChildren(root, ticks, lanes);
}
