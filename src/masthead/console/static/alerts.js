// The fault, alarm and warning bars, which are displayed above every view.

import { setAlarmSound } from "./alarm_audio.js";
import { describeCoverage } from "./camera_tiles.js";
import { requestJson } from "./client.js";
import { $, createPhrases, html, updateChildren, updateKeepingFocus } from "./dom.js";
import { TapGuard } from "./tap_guard.js";

const CONNECTION_FAULT = {
  title: "This page has lost Masthead",
  text: "Nothing here is current. Keep a lookout by eye.",
  alarm_id: null,
};
const SMALL_SCREEN = matchMedia("(max-width: 620px), (max-height: 559px)");
const NOTICE_DURATION_MS = 8000;
const root = $("#alerts");
const tapGuard = new TapGuard(renderAlerts);
// A lost connection or a stalled pipeline has no alarm on the server, so this page mutes it.
const mutedFaultTitles = new Set();
let state = null;
let connected = true;
let isExpanded = false;
let buttonKeys = [];
let noticeTimer;

/** Displays the alerts in the view state `next`. Null means that the connection is lost. */
export function showAlerts(next) {
  connected = Boolean(next);
  state = next ?? state;
  renderAlerts();
}

export function showNotice(text) {
  updateChildren($("#notice"), html("p", {}, text));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => updateChildren($("#notice")), NOTICE_DURATION_MS);
}

/** Returns the alarms that have a contact, in the report's order but with zone alarms last. */
export const rankAlarms = (report) =>
  (report?.alarms ?? []).filter(({ contact }) => contact !== null).toSorted((a, b) => Boolean(a.zone) - Boolean(b.zone));

function renderAlerts() {
  const watching = connected && state.phase !== "no_source";
  const allFaults = connected ? state.faults : [{ ...CONNECTION_FAULT, is_sounding: state?.phase === "watching" }];
  for (const title of mutedFaultTitles) {
    if (!allFaults.some((fault) => fault.title === title)) mutedFaultTitles.delete(title);
  }
  const faults = allFaults.map((fault) => (mutedFaultTitles.has(fault.title) ? { ...fault, is_sounding: false } : fault));
  const alarms = connected ? rankAlarms(state.report) : [];
  const soundingAlarms = alarms.filter((alarm) => !alarm.acknowledged);
  const priorityAlarms = selectPriorityAlarms(alarms);
  const otherAlarms = alarms.filter((alarm) => !priorityAlarms.includes(alarm));
  isExpanded &&= otherAlarms.length > 0;
  const visibleAlarms = isExpanded ? alarms : priorityAlarms;
  const warning = watching && createCoverageWarning();

  // A tap that was aimed at one button must not acknowledge the alarm that has replaced it.
  const keys = [
    ...faults.filter((fault) => fault.is_sounding).map((fault) => fault.title),
    ...visibleAlarms.filter((alarm) => !alarm.acknowledged).map((alarm) => `${alarm.id} ${alarm.level}`),
  ];
  if (keys.some((key, index) => index < buttonKeys.length && key !== buttonKeys[index])) tapGuard.block();
  buttonKeys = keys;

  updateKeepingFocus(root, () => {
    updateChildren($("#faults"), faults.map(createFaultBar));
    updateChildren($("#alarms"), visibleAlarms.map(createAlarmBar));
    updateChildren($("#more-alarms"), otherAlarms.length > 0 && createExpandButton(otherAlarms));
    updateChildren($("#coverage"), warning || (watching && !alarms.length && !faults.length && createNoAlarmBar()));
  });
  const isDanger = soundingAlarms.some((alarm) => alarm.level === "danger");
  const faultSound = faults.some((fault) => fault.is_sounding) ? "fault" : undefined;
  setAlarmSound(isDanger ? "danger" : soundingAlarms.length ? "warning" : faultSound);
  const headline = soundingAlarms.length ? "ALARM" : faults[0]?.title;
  document.title = headline ? `${headline} · Masthead` : "Masthead";
}

/**
 * Returns those of the ranked `alarms` that the collapsed bar shows: the first sounding ones, and
 * the first of all unless a sounding alarm of its kind is shown. So no zone alarm hides a collision.
 */
function selectPriorityAlarms(alarms) {
  const sounding = alarms.filter((alarm) => !alarm.acknowledged);
  const isFirstRepresented = sounding.length > 0 && Boolean(sounding[0].zone) === Boolean(alarms[0].zone);
  if (isFirstRepresented) return sounding.slice(0, SMALL_SCREEN.matches ? 1 : 2);
  return [...alarms.slice(0, 1), ...sounding.slice(0, 1)];
}

export const createBarContent = (sign, title, text) => [
  html("span", { class: "sign", "aria-hidden": true }, sign),
  html("span", { class: "message" }, html("strong", {}, title), html("span", {}, text)),
];

const createAcknowledgeButton = (attributes) =>
  html("button", { class: "acknowledge", "aria-disabled": tapGuard.isBlocked && "true", ...attributes }, "Acknowledge");

function createFaultBar({ title, text, is_sounding: isSounding, alarm_id: alarmId }) {
  return html("div", { class: "bar fault", "data-key": title, tabindex: -1 },
    html("p", { class: "summary" }, createBarContent("✕", title, text)),
    isSounding && createAcknowledgeButton(alarmId === null ? { "data-fault": title } : { "data-alarm": alarmId }));
}

function createAlarmBar(alarm) {
  const card = state.cards.find(({ id }) => id === alarm.contact);
  // The alarm's detail dates from when it was raised, so a collision takes the card's current advice.
  const advice = alarm.cause === "collision" && card;
  const identity = card ? [card.name ?? card.title, card.bearing, card.approach && `CPA ${card.approach}`] : [];
  const text = advice ? card.action : !alarm.zone && alarm.detail;
  const content = createBarContent(
    alarm.level === "danger" ? "!!" : "!",
    createPhrases(alarm.zone ? `In ${alarm.zone}` : alarm.title, advice && card.duty),
    [text && html("b", { class: "action" }, text), createPhrases(`Contact ${alarm.contact}`, ...identity)],
  );
  const classes = `bar alarm ${alarm.level} ${alarm.acknowledged ? "acknowledged" : "sounding"}`;
  return html("div", { class: classes, "data-key": alarm.id, tabindex: -1 },
    html("button", { class: "summary", "data-select": alarm.contact }, content),
    alarm.acknowledged
      ? html("span", { class: "done" }, "Acknowledged")
      : createAcknowledgeButton({ "data-alarm": alarm.id }));
}

function createExpandButton(otherAlarms) {
  const soundingCount = otherAlarms.filter((alarm) => !alarm.acknowledged).length;
  const label = `${otherAlarms.length} more alarm${otherAlarms.length > 1 ? "s" : ""}`;
  const attributes = { class: soundingCount > 0 && "urgent", "aria-expanded": String(isExpanded), "aria-controls": "alarms" };
  return html("button", attributes,
    isExpanded ? "Show fewer alarms" : label + (soundingCount ? `, ${soundingCount} not acknowledged` : ""));
}

/** Returns a bar that states which alarms cannot be raised, or null if all can. */
function createCoverageWarning() {
  const { report, settings, faults } = state;
  const createWarning = (title, text) =>
    html("div", { class: "bar caution" }, html("p", { class: "summary" }, createBarContent("?", title, text)));
  if (settings.ashore && ![settings, ...Object.values(settings.cameras)].some(({ zones }) => zones.length)) {
    return createWarning("Alarms are off", "Draw a guard zone to turn them on.");
  }
  if (!settings.ashore && !settings.own.status && !report?.own_status?.status) {
    return createWarning("Collision alarms and advice are off", "Set own ship's status to turn them on.");
  }
  return report || faults.length ? null : createWarning("Waiting for the first picture", "Nothing is being watched yet.");
}

/** Returns a bar that states the camera's sector, so that no alarm is not read as all clear. */
function createNoAlarmBar() {
  const { report, scale, cameras } = state;
  const count = report.contacts.length;
  const sector = scale ? `${Math.round(scale.sector_deg[1] - scale.sector_deg[0])}° of the horizon` : "one sector";
  const coverage = cameras.length > 1 ? describeCoverage(cameras) : `The camera watches ${sector}: the rest is yours.`;
  const text = `${count} contact${count === 1 ? "" : "s"}. ${coverage}`;
  return html("div", { class: "bar no-alarm" }, html("p", { class: "summary" }, createBarContent("–", "No alarm", text)));
}

async function acknowledge({ alarm, fault }) {
  if (tapGuard.isBlocked) return;
  tapGuard.block();
  if (fault) mutedFaultTitles.add(fault);
  renderAlerts();
  if (!alarm) return;
  await requestJson("POST", "acknowledge", { alarm: Number(alarm) })
    .catch((error) => showNotice(`Not acknowledged: ${error.message}`));
}

/** Calls `showContact` with the id of an alarm's contact when its bar is tapped. */
export function bindAlertEvents(showContact) {
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.matches(".acknowledge")) acknowledge(button.dataset);
    else if (button?.dataset.select) showContact(Number(button.dataset.select));
    else if (button?.matches("#more-alarms *")) {
      isExpanded = !isExpanded;
      tapGuard.block(); // the rows move, which can put an Acknowledge button under the pointer
      renderAlerts();
    }
  });
}
