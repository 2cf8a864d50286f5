// The upload view, labelled Picture.

import { $, loadImage, createStatusOptions } from "./dom.js";
import { requestJson } from "./client.js";
import { Scene } from "./scene.js";

const root = $("#view-picture");
const form = $("#upload");
const scene = new Scene(root, showResult);
const setStatusText = (text) => ($("#upload-state").textContent = text);
let limitMb;
let file;
let result;
let latestRequestId = 0;

/** With no source, the status and field of view in `settings` become the form's defaults. */
export function initUpload(catalogue, { phase, settings }) {
  limitMb = catalogue.upload_mb;
  $("#upload-limit").textContent = `Up to ${limitMb} MB`;
  form.elements.own.append(...createStatusOptions(catalogue));
  if (phase !== "no_source") return;
  form.elements.own.value = settings.own.status ?? "";
  form.elements.fov.value = settings.camera.fov_deg ?? "";
}

function showResult(selectedId) {
  scene.redraw({ ...result, selectedId });
  const inset = result.insets.find(({ contact }) => contact === selectedId);
  scene.showContacts({ ...result, selectedId }, inset, "No vessel was found. That does not mean that there is none.");
}

async function analyzeFile(next = file) {
  if (!(file = next)) return;
  const requestId = ++latestRequestId;
  // Hide the previous result, so that it is not attributed to this file.
  root.classList.remove("has-result");
  scene.canvas.hidden = true;
  if (file.size > limitMb * 2 ** 20) return setStatusText(`${file.name}: over the limit of ${limitMb} MB for one picture`);
  setStatusText(`Reading ${file.name}…`);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  query.set("name", file.name);
  try {
    const response = await requestJson("POST", `look?${query}`, file);
    const image = await loadImage(response.picture);
    if (requestId !== latestRequestId) return;
    result = { ...response, image };
    $(".stage", root).style.aspectRatio = Math.max(image.width / image.height, 0.9);
    root.classList.add("has-result");
    scene.canvas.hidden = false;
    showResult(result.cards[0]?.id);
    setStatusText(file.name);
    scrollTo(0, 0); // on a phone the form is below the result
  } catch (error) {
    if (requestId === latestRequestId) setStatusText(`${file.name}: ${error.message}`);
  }
}

function handleFiles(event, [first]) {
  if (!first) return;
  event.preventDefault();
  location.hash = "picture";
  analyzeFile(first);
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = ({ target }) => {
  analyzeFile(target.files?.[0]);
  if (target.files) target.value = ""; // so that the same file can be chosen again
};
// Without this, a drop outside the target would navigate away from the console.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => handleFiles(event, event.dataTransfer.files));
addEventListener("paste", (event) => handleFiles(event, event.clipboardData.files));
