// The contact list.

import { html, createPhrases } from "./dom.js";

const RISK_LABELS = { danger: "!! Danger", warning: "! Risk", possible: "Not yet clear", clear: "Passing clear" };
const SENSOR_LABELS = { hull: "hull", lights: "lights", ais: "AIS", radar: "radar" };

export function createContactRows({ report, cards, selectedId }) {
  return cards.map((card) => {
    const contact = report.contacts.find(({ id }) => id === card.id);
    const expanded = card.id === selectedId;
    const drift = card.drift === "steady" ? "bearing steady" : card.drift && `draws ${card.drift}`;
    return html("li", { class: `contact ${contact.risk ?? ""}`, "data-key": card.id },
      html("button", { "data-select": card.id, "aria-expanded": String(expanded) },
        html("span", { class: "number" }, card.id),
        html("span", { class: "identity" },
          html("strong", {}, card.title), " ",
          createPhrases(card.name && html("bdi", { class: "name" }, card.name), card.side)),
        contact.risk && html("span", { class: "risk" }, RISK_LABELS[contact.risk]),
        !expanded && createPhrases(card.bearing, card.range, drift, contact.risk !== "clear" && card.duty)),
      expanded && createDetails(card, contact));
  });
}

function createDetails(card, { advice, seen_by }) {
  const measurements = { Bearing: card.bearing, Drift: card.drift, Range: card.range, CPA: card.approach };
  return html("div", { class: "details" },
    Object.values(measurements).some(Boolean) && html("dl", {}, Object.entries(measurements).map(([name, value]) =>
      html("div", {}, html("dt", {}, name), html("dd", { class: !value && "hint" }, value ?? "not known")))),
    card.notes.map((note) => html("p", { class: "note" }, note)),
    advice && html("div", { class: "advice" },
      html("strong", {}, card.duty),
      html("p", {}, card.reason, " ", html("b", {}, card.action)),
      card.branch_groups.length > 0 && createBranches(card.branch_groups),
      advice.assumes.length > 0 && html("p", { class: "hint" }, `Assumes: ${advice.assumes.join(", ")}.`)),
    html("div", { class: "readings" },
      html("h3", {}, seen_by.length ? `By ${seen_by.map((sensor) => SENSOR_LABELS[sensor]).join(", ")}` : "When last seen"),
      createList(card.readings)));
}

/** Returns one line that names the possible orders, and expands to the conditions for each. */
function createBranches(groups) {
  const formatOrder = ({ order, probability }) =>
    probability === null ? order : `${order} ${Math.min(99, Math.max(1, Math.round(100 * probability)))}%`;
  return html("details", { class: "branches" },
    html("summary", {}, createPhrases(...groups.map((group, index) => (index ? "" : "It depends: ") + formatOrder(group)))),
    groups.map((group) => [html("h4", {}, formatOrder(group)), createList(group.conditions)]));
}

export const createList = (lines) => lines.length > 0 && html("ul", {}, lines.map((line) => html("li", {}, line)));
