// Debounces destructive buttons, whose rows shift after a tap and put another under the pointer.

// Longer than the interval of a double tap, which is at most 500 ms by default.
const BLOCK_MS = 800;

export class TapGuard {
  #timer = null;
  #onUnblock;

  constructor(onUnblock) {
    this.#onUnblock = onUnblock;
  }

  get isBlocked() {
    return this.#timer !== null;
  }

  /** Sets `isBlocked` for the next BLOCK_MS. */
  block() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.#onUnblock();
    }, BLOCK_MS);
  }
}
