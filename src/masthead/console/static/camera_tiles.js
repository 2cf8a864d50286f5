// The row of tiles, one for each of several cameras.

import { $, html, updateChildren } from "./dom.js";

const root = $("#camera-tiles");
const images = new Map(); // by camera name: the last tile that had one

export function showTiles({ cameras, report }) {
  for (const camera of cameras) if (camera.image_url) images.set(camera.name, camera);
  root.hidden = cameras.length < 2;
  updateChildren(root, cameras.map(({ name, health, has_alarm: hasAlarm }) =>
    html("button", { type: "button", value: name, class: hasAlarm && "alarmed", "aria-pressed": String(name === report.camera) },
      html("img", { src: images.get(name)?.image_url, class: images.get(name)?.dark === false && "bright", alt: "" }),
      html("span", {}, hasAlarm ? `! ${name}` : name),
      health !== "ok" && html("strong", {}, health ?? "starting"))));
}

/** Calls `selectCamera` with the name of a tapped camera. */
export function bindTileEvents(selectCamera) {
  root.onclick = ({ target }) => target.closest("button") && selectCamera(target.closest("button").value);
}

/** Returns a sentence that says how much of the horizon the healthy `cameras` watch. */
export function describeCoverage(cameras) {
  const sectors = cameras.filter(({ health }) => health === "ok").map((camera) => camera.sector_deg);
  if (sectors.includes(null)) return "The cameras watch some sectors: the rest is yours.";
  const isWatched = (bearing) => sectors.some(([from, to]) => (bearing - from + 720) % 360 <= to - from);
  const degrees = Array.from({ length: 360 }, (_, index) => index + 0.5).filter(isWatched).length;
  return degrees === 360 ? "The cameras watch all round. Keep your own lookout too." : `The cameras watch ${degrees}° of the horizon: the rest is yours.`;
}
