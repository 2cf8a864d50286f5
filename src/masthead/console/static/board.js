// The light board: the user places lights on a grid, and the server classifies them.

import { requestJson } from "./client.js";
import { createDiagramFigures } from "./compare.js";
import { createList } from "./contacts.js";
import { $, getPointerFraction, html, svg, updateChildren } from "./dom.js";
import { colors } from "./palette.js";

// Lights snap to a grid, so that they can be aligned exactly on a touch screen.
const [COLUMNS, ROWS, CELL_PX] = [16, 11, 30];
const ARROW_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const board = $("#light-board");
const form = $("#board-colors");
const resultPanel = $("#board-result");
let maxLights;
let lights = [];
let cursor = [8, 4];
let drag = null; // the light under a pressed pointer, and whether it has moved
let latestRequestId = 0;

export function initBoard(catalogue) {
  maxLights = catalogue.max_lights;
  for (const radio of form.elements.color) radio.parentNode.style.setProperty("--color", colors[radio.value]);
  drawBoard();
}

function drawBoard() {
  const toTransform = ([column, row]) => `translate(${column * CELL_PX} ${row * CELL_PX})`;
  const grid = { x: -CELL_PX / 2, y: -CELL_PX / 2, width: CELL_PX, height: CELL_PX, patternUnits: "userSpaceOnUse" };
  updateChildren(board,
    svg("pattern", { id: "grid", ...grid }, svg("circle", { cx: CELL_PX / 2, cy: CELL_PX / 2, r: 1.2 })),
    svg("rect", { x: 5, y: 5, width: COLUMNS * CELL_PX - 10, height: ROWS * CELL_PX - 10, fill: "url(#grid)" }),
    svg("circle", { class: "cursor", r: 14, transform: toTransform(cursor) }),
    lights.map(({ cell, color }) => svg("g", { transform: toTransform(cell), fill: colors[color] },
      svg("circle", { r: 16, opacity: 0.16 }), svg("circle", { r: 10 }), svg("text", {}, color[0].toUpperCase()))));
}

function moveCursor([column, row]) {
  const clampIndex = (value, count) => Math.min(count - 1, Math.max(1, Math.round(value)));
  cursor = [clampIndex(column, COLUMNS), clampIndex(row, ROWS)];
}

function moveCursorToPointer(event) {
  const [x, y] = getPointerFraction(board, event);
  moveCursor([x * COLUMNS, y * ROWS]);
}

const findLightAtCursor = () => lights.find(({ cell }) => String(cell) === String(cursor));

function toggleLight() {
  const existing = findLightAtCursor();
  if (existing) setLights(lights.filter((light) => light !== existing));
  else if (lights.length < maxLights) setLights([...lights, { cell: cursor, color: form.elements.color.value }]);
  else $("#board-limit").textContent = `The board holds at most ${maxLights} lights.`;
}

async function setLights(next) {
  lights = next;
  drawBoard();
  $("#board-limit").textContent = "";
  const requestId = ++latestRequestId;
  if (!lights.length) return updateChildren(resultPanel);
  const body = { lights: lights.map(({ cell: [column, row], color }) => ({ x: column / COLUMNS, y: row / ROWS, color })) };
  const nodes = await requestJson("POST", "board", body).then(createResult, (error) => html("p", {}, error.message));
  if (requestId === latestRequestId) updateChildren(resultPanel, nodes);
}

function createResult({ cards, report }) {
  const unassignedCount = report.lights.filter((light) => light.contact === null).length;
  if (!cards.length) return html("p", {}, "No vessel shows these lights.");
  return [
    cards.length > 1 && html("p", { class: "note" }, `These read as ${cards.length} vessels.`),
    unassignedCount > 0 && html("p", { class: "note" }, `${unassignedCount} of the lights fit no vessel.`),
    cards.map((card) => html("article", {},
      html("h3", {}, [card.title, card.side].filter(Boolean).join(", ")),
      createList(card.readings),
      html("div", { class: "compare" }, createDiagramFigures(card.diagrams, "")))),
  ];
}

board.onpointerdown = (event) => {
  moveCursorToPointer(event);
  drag = { light: findLightAtCursor(), hasMoved: false };
  board.setPointerCapture(event.pointerId);
};
// A touch that starts on a light drags it. Any other may scroll the page.
board.addEventListener("touchmove", (event) => drag?.light && event.preventDefault(), { passive: false });
board.onpointermove = (event) => {
  if (!drag?.light) return;
  moveCursorToPointer(event);
  if (findLightAtCursor()) return;
  drag.light.cell = cursor;
  drag.hasMoved = true;
  drawBoard();
};
board.onpointerup = board.onpointercancel = (event) => {
  if (drag?.hasMoved) setLights(lights);
  else if (drag && event.type === "pointerup" && findLightAtCursor() === drag.light) toggleLight();
  drag = null;
};
board.onkeydown = (event) => {
  const step = ARROW_STEPS[event.key];
  if (step) moveCursor(cursor.map((value, axis) => value + step[axis]));
  else if (event.key === "Enter" || event.key === " ") toggleLight();
  else return;
  event.preventDefault();
  drawBoard();
};
form.elements.clear.onclick = () => setLights([]);
