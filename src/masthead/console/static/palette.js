// The day and night palettes. The page opens in night, and changes only on evidence of daylight.

import { $ } from "./dom.js";

const root = document.documentElement;
const button = $("#palette");
let hasAdapted = false;

/** The canvas overlay's colors and font, and the colors of the lights. */
export const colors = {};
export const isNight = () => root.dataset.palette === "night";

function setPalette(palette) {
  root.dataset.palette = palette;
  button.textContent = isNight() ? "Day" : "Night";
  const style = getComputedStyle(root);
  for (const name of ["mark", "alarm", "backdrop", "font"]) colors[name] = style.getPropertyValue(`--over-${name}`);
  $("meta[name=theme-color]").content = style.getPropertyValue("--panel");
  dispatchEvent(new Event("palette"));
}

/** Switches to night if `dark`. Only the first call can select day: a searchlight must not. */
export function adaptPalette(dark) {
  if (sessionStorage.palette) return;
  if (dark ? !isNight() : !hasAdapted) setPalette(dark ? "night" : "day");
  hasAdapted = true;
}

export function adaptPaletteToClock() {
  const hour = new Date().getHours();
  if (!hasAdapted) adaptPalette(hour < 8 || hour >= 17 || matchMedia("(prefers-color-scheme: dark)").matches);
}

button.onclick = () => setPalette((sessionStorage.palette = isNight() ? "day" : "night"));
setPalette(sessionStorage.palette ?? "night");
