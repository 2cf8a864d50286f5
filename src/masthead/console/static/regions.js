// The editor for regions: the masks, guard zones and counting lines that are drawn on the image.

import { $, html, updateChildren, updateKeepingFocus } from "./dom.js";
import { patchSettings, settings, subscribeToSettings } from "./settings.js";
import { TapGuard } from "./tap_guard.js";

const form = $("#regions");
const tapGuard = new TapGuard(renderEditor);
// The regions removed since the editor was opened, the latest last.
let removedRegions = [];
let mode = "idle";
let draft = null;
let isSaving = false;
let drawRegions;
let cameraName = null; // of the image shown, among several

/** `onChange` is called with all the regions to draw, including any draft. */
export function initRegions(onChange) {
  drawRegions = onChange;
  subscribeToSettings(renderEditor);
}

/** Adds `point` to the region being drawn. Returns false if there is none. */
export function addCorner(point) {
  if (!draft) return false;
  if (draft.isLine) draft.polygon.splice(1); // a further tap moves the second end
  draft.polygon.push(point);
  renderEditor();
  return true;
}

/** Makes the editor show, and change, the regions of the camera `name`. */
export function setShownCamera(name) {
  if (name === cameraName) return;
  cameraName = name;
  setMode("idle");
  renderEditor();
}

/** Returns the name of the camera that must stay in view while its regions are edited, or null. */
export const getEditedCamera = () => (mode === "idle" ? null : cameraName);

const getCameraSettings = () => (cameraName && settings.cameras[cameraName]) || settings;

const listRegions = ({ camera, zones, lines } = getCameraSettings()) => [
  ...camera.masks.map((polygon, index) => ({ name: `Mask ${index + 1}`, polygon, index, isMask: true })),
  ...zones.map((zone, index) => ({ ...zone, index })),
  ...lines.map(({ name, points }, index) => ({ name, polygon: points, index, isLine: true })),
];

function renderEditor() {
  const regions = listRegions();
  const isBlocked = isSaving || tapGuard.isBlocked;
  const { save, restore } = form.elements;
  updateKeepingFocus(form, () => {
    for (const tools of form.children) tools.hidden = tools.dataset.when !== mode;
    updateChildren($("#region-list"), regions.map(({ name }, index) =>
      html("button", { type: "button", name: "remove", value: index, "aria-label": `Remove ${name}` }, `${name} ✕`)));
    restore.hidden = !removedRegions.length;
    restore.textContent = `Undo: bring back ${removedRegions.at(-1)?.name}`;
    save.disabled = !(draft?.polygon.length >= (draft?.isLine ? 2 : 3));
  });
  for (const button of form.querySelectorAll("button")) button.ariaDisabled = isBlocked ? "true" : null;
  $("#region-hint").textContent = settings.not_saved
    ? `Not saved: ${settings.not_saved}`
    : settings.file ? `Saved in ${settings.file}` : "Kept until Masthead stops. Start it with --config to save them.";
  drawRegions(draft ? [...regions, draft] : regions);
}

function setMode(next) {
  mode = next;
  if (mode !== "drawing") draft = null;
  if (mode === "idle") removedRegions = [];
}

function startDraft({ isMask = false, isLine = false }) {
  setMode("drawing");
  draft = { polygon: [], isMask, isLine, isDraft: true };
  const [noun, siblings] = isLine ? ["line", getCameraSettings().lines] : ["zone", getCameraSettings().zones];
  let number = 1;
  while (siblings.some(({ name }) => name.toLowerCase() === `${noun} ${number}`)) number++;
  const value = `${isLine ? "Line" : "Zone"} ${number}`;
  Object.assign(form.elements.title, { hidden: isMask, value, ariaLabel: `The ${noun}'s name` });
  form.elements.undo.textContent = isLine ? "Undo end" : "Undo corner";
  $("#draft-hint").textContent = isLine ? "Tap its two ends." : "Tap each corner.";
}

/** Inserts `region` into its list at its `index`, or removes it. Resolves to whether that worked. */
async function saveRegion({ name, polygon, index = Infinity, isMask, isLine }, { remove = false } = {}) {
  const splice = (list, item) => (remove ? list.toSpliced(index, 1) : list.toSpliced(index, 0, item));
  isSaving = true;
  renderEditor();
  const { camera, zones, lines } = getCameraSettings();
  let change = { zones: splice(zones, { name, polygon }) };
  if (isMask) change = { masks: splice(camera.masks, polygon) };
  if (isLine) change = { lines: splice(lines, { name, points: polygon }) };
  const isSaved = await patchSettings(cameraName ? { cameras: { [cameraName]: change } } : isMask ? { camera: change } : change);
  isSaving = false;
  tapGuard.block();
  return isSaved;
}

const ACTIONS = {
  edit: () => setMode("editing"),
  done: () => setMode("idle"),
  mask: () => startDraft({ isMask: true }),
  zone: () => startDraft({}),
  line: () => startDraft({ isLine: true }),
  undo: () => draft.polygon.pop(),
  async remove(index) {
    const region = listRegions()[index];
    if (await saveRegion(region, { remove: true })) removedRegions.push(region);
  },
  async restore() {
    if (await saveRegion(removedRegions.at(-1))) removedRegions.pop();
  },
  async save() {
    if (await saveRegion({ ...draft, name: form.elements.title.value.trim() })) setMode("editing");
  },
};

async function runAction(name, value) {
  if (isSaving || tapGuard.isBlocked) return;
  // This replaces the toolbar, which can put a Remove button under the pointer.
  if (name === "edit") tapGuard.block();
  await ACTIONS[name](value);
  renderEditor();
}

form.onclick = ({ target }) => {
  if (target.type === "button") runAction(target.name, target.value);
};
form.onsubmit = (event) => {
  event.preventDefault();
  runAction("save");
};
