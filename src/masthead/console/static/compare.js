// Figures: the selected contact magnified with labelled lights, and the catalogue's diagrams.

import { html, svg } from "./dom.js";

// All in the units of the inset's viewBox.
const [WIDTH, HEIGHT] = [320, 220];
const [LABEL_TOP, LABEL_BOTTOM, LABEL_WIDTH] = [16, 188, 88];
const [TWO_LINE_HEIGHT, ONE_LINE_HEIGHT] = [31, 15];

export function createInsetFigure(inset, placeholder) {
  if (!inset) return html("figure", { class: "inset panel blank" }, html("p", {}, placeholder));
  return html("figure", { class: "inset panel" },
    html("img", { src: inset.picture, alt: "" }),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}` }, createLightLabels(inset.lights)),
    html("figcaption", {}, `Contact ${inset.contact}, ×${inset.zoom.toFixed(inset.zoom < 3 ? 1 : 0)}`));
}

export const createDiagramFigures = (diagrams, captionPrefix = "Catalogue: ") =>
  diagrams.map(({ name, url }) => html("figure", { class: "panel" },
    html("img", { class: "diagram", src: url, alt: `The lights of: ${name}` }),
    html("figcaption", {}, captionPrefix + name)));

/** Returns labels for `lights` in two columns, each with a leader line to its light. */
function createLightLabels(lights) {
  const getCapacity = (labelHeight) => Math.floor((LABEL_BOTTOM - LABEL_TOP) / labelHeight) + 1;
  // Too many labels for two lines each lose the color, which the image still shows.
  const labelHeight = lights.length <= 2 * getCapacity(TWO_LINE_HEIGHT) ? TWO_LINE_HEIGHT : ONE_LINE_HEIGHT;
  const columns = [[], []];
  for (const light of lights.toSorted((a, b) => a.y - b.y)) {
    const isCentral = Math.abs(light.x - 0.5) < 0.04;
    const preferred = Number(isCentral ? columns[1].length <= columns[0].length : light.x > 0.5);
    columns[columns[preferred].length < getCapacity(labelHeight) ? preferred : 1 - preferred].push(light);
  }
  return columns.map((column, isRight) => {
    let y = LABEL_TOP - labelHeight;
    return column.map((light, row) => {
      const maxY = LABEL_BOTTOM - labelHeight * (column.length - 1 - row);
      y = Math.min(Math.max(light.y * HEIGHT, y + labelHeight), maxY);
      const [edge, elbow, direction] = isRight ? [WIDTH - 6, WIDTH - LABEL_WIDTH, -1] : [6, LABEL_WIDTH, 1];
      const text = { x: edge, "text-anchor": isRight ? "end" : "start" };
      return svg("g", { class: "light" },
        svg("polyline", { points: `${edge},${y} ${elbow},${y} ${light.x * WIDTH - direction * 11},${light.y * HEIGHT}` }),
        svg("text", { ...text, y: y - 3.5, class: "role" }, light.role.replace("starboard", "stbd")),
        labelHeight === TWO_LINE_HEIGHT && svg("text", { ...text, y: y + 11.5 }, light.color));
    });
  });
}
