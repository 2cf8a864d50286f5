// The own-ship form, and the prompt for a status that a restart has overridden.

import { createBarContent } from "./alerts.js";
import { $, createStatusOptions, html, updateChildren, updateKeepingFocus } from "./dom.js";
import { patchSettings, settings, subscribeToSettings } from "./settings.js";

const form = $("#own");
const prompt = $("#status-conflict");
const SOURCE_LABELS = { signalk: "From Signal K", assumed: "Assumed", settings: "As set" };
let catalogue;
let ownStatus = null;

export function initOwnShip(loadedCatalogue) {
  catalogue = loadedCatalogue;
  form.elements.status.append(...createStatusOptions(catalogue));
  subscribeToSettings(renderOwnShip);
}

/** Shows the status that the advice is for, and where it came from, if Signal K has any say. */
export function showOwnStatus(next) {
  if (JSON.stringify(next) === JSON.stringify(ownStatus)) return;
  ownStatus = next;
  const element = $("#own-source");
  element.hidden = !next?.status || (next.source === "settings" && !next.note);
  updateChildren(element, !element.hidden && [
    html("small", {}, [SOURCE_LABELS[next.source], next.note].filter(Boolean).join(". ")),
    html("b", {}, catalogue.statuses[next.status].name),
  ]);
  renderOwnShip();
}

function renderOwnShip() {
  form.hidden = settings.ashore;
  for (const select of form.elements) select.value = settings.own[select.name] ?? "";
  // With no settings file, only this browser can remember the choice across a restart.
  if (settings.status_confirmed && !settings.file) localStorage.ownStatus = settings.own.status ?? "";
  const previous = settings.file ? settings.overridden_status : !settings.status_confirmed && localStorage.ownStatus;
  const hasConflict = !settings.ashore && previous in catalogue.statuses && previous !== settings.own.status;
  form.elements.status.classList.toggle("urgent", !(settings.own.status || ownStatus?.status) || hasConflict);
  updateKeepingFocus($("#alerts"), () => updateChildren(prompt, hasConflict && createConflictBar(previous, settings.own.status)));
}

function createConflictBar(previous, active) {
  const getName = (status) => catalogue.statuses[status]?.name ?? "Not set";
  const text = `${getName(previous)} ${settings.file ? `is saved in ${settings.file}` : "was chosen here last"}, but Masthead was started `
    + (active ? `as ${getName(active).toLowerCase()}. Advice follows that until you answer.` : "with none.");
  return html("div", { class: "bar caution conflict" },
    html("p", { class: "summary" }, createBarContent("?", "Which is own ship's status?", text)),
    html("span", { class: "choices" }, [previous, active].map((status) => html("button", { value: status ?? "" }, getName(status)))));
}

form.onchange = ({ target }) => patchSettings({ own: { [target.name]: target.value || null } });
prompt.onclick = ({ target }) => target.matches("button") && patchSettings({ own: { status: target.value || null } });
