// The aspect viewer: a catalogue vessel's lights from any aspect.

import { $, html, createStatusOptions } from "./dom.js";

const form = $("#aspect-viewer");
const image = $("img", form);
const { status, size, variant, aspect, caption } = form.elements;
let catalogue;
let dragStart;

export function initAspectViewer(loaded) {
  catalogue = loaded;
  status.append(...createStatusOptions(catalogue));
  size.append(...Object.entries(catalogue.lengths_m).map(([name, value]) => html("option", { value }, name)));
  size.value = 30;
  updateVariantOptions();
  updateDiagram();
}

function updateVariantOptions() {
  const names = catalogue.statuses[status.value].variants[size.value];
  variant.replaceChildren(...names.map((name, value) => html("option", { value }, name)));
}

function updateDiagram() {
  const degrees = Math.abs(aspect.value);
  const side = aspect.value > 0 ? "starboard" : "port";
  caption.value = { 0: "We are dead ahead of her", 180: "We are dead astern of her" }[degrees]
    ?? `We are ${degrees}° from her bow, on her ${side} side`;
  const url = `/api/lights/${status.value}.svg?length_m=${size.value}&variant=${variant.value}&aspect_deg=${aspect.value}`;
  // Load one image at a time, so that a fast drag skips the intermediate aspects.
  if (image.complete && image.getAttribute("src") !== url) image.src = url;
}

image.onload = updateDiagram;
form.oninput = ({ target }) => {
  if (target === status || target === size) updateVariantOptions();
  updateDiagram();
};
image.onpointerdown = (event) => {
  dragStart = { x: event.clientX, degrees: Number(aspect.value) };
  image.setPointerCapture(event.pointerId);
};
image.onpointermove = (event) => {
  if (!image.hasPointerCapture(event.pointerId)) return;
  const degrees = dragStart.degrees + (270 * (event.clientX - dragStart.x)) / image.clientWidth;
  aspect.value = degrees - 360 * Math.round(degrees / 360);
  updateDiagram();
};
