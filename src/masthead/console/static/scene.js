// An image with its contact list and figures. The watch and upload views each have one.

import { createDiagramFigures, createInsetFigure } from "./compare.js";
import { createContactRows } from "./contacts.js";
import { $, html, getPointerFraction, updateChildren, updateKeepingFocus } from "./dom.js";
import { drawScene } from "./overlay.js";

const TAP_RADIUS_PX = 40;

export class Scene {
  #state;
  #availableSize = [0, 0];
  #size;
  #hitTargets = [];

  /** `selectContact` is called with the id of a tapped contact. */
  constructor(root, selectContact) {
    this.root = root;
    this.canvas = $("canvas", root);
    this.selectContact = selectContact;
    new ResizeObserver(([{ contentRect }]) => {
      this.#availableSize = [contentRect.width, contentRect.height];
      this.redraw();
    }).observe($(".stage", root));
    addEventListener("palette", () => this.redraw());
    this.canvas.onclick = (event) => this.handleTap(getPointerFraction(this.canvas, event));
    $(".contacts", root).onclick = ({ target }) => {
      const row = target.closest("[data-select]");
      if (row) selectContact(Number(row.dataset.select));
    };
  }

  get widthPx() {
    return Math.round(this.#availableSize[0] * Math.min(devicePixelRatio, 2));
  }

  handleTap(point) {
    if (!this.#size) return;
    const [x, y] = point.map((fraction, axis) => fraction * this.#size[axis]);
    const getDistance = ({ box: [left, top, right, bottom] }) =>
      Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
    const [nearest] = this.#hitTargets.toSorted((a, b) => getDistance(a) - getDistance(b));
    if (nearest && getDistance(nearest) < TAP_RADIUS_PX) this.selectContact(nearest.id);
  }

  /** Merges `changes` into the displayed state, and redraws the canvas. */
  redraw(changes) {
    const { image } = (this.#state = { ...this.#state, ...changes });
    if (!image || !this.#availableSize[0]) return;
    const zoom = Math.min(this.#availableSize[0] / image.width, this.#availableSize[1] / image.height);
    this.#size = [image.width * zoom, image.height * zoom].map((side) => Math.max(1, Math.floor(side)));
    this.#hitTargets = drawScene(this.canvas, this.#size, this.#state);
  }

  showContacts(state, inset, emptyText) {
    const card = state.cards.find(({ id }) => id === state.selectedId);
    const rows = createContactRows(state);
    const unread = state.report?.unread_lights;
    const list = $(".contacts", this.root);
    updateKeepingFocus(list, () => updateChildren(list,
      html("li", { class: "note", hidden: !unread }, `Too many lights: ${unread} were not read.`),
      rows.length ? rows : html("li", { class: "none hint" }, emptyText)));
    const unseen = card && !state.report.contacts.find(({ id }) => id === card.id).box;
    const placeholder = unseen ? `Contact ${card.id} is not in the picture.` : "The chosen contact is magnified here.";
    updateChildren($(".compare", this.root),
      createInsetFigure(inset?.contact === state.selectedId ? inset : null, placeholder),
      createDiagramFigures(card?.diagrams ?? []));
  }
}
