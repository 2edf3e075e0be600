// How much of a file to send at once. A proxy may refuse a large piece, and may lose all of one that is broken off.

const LEAST_BYTES = 2 ** 14;
const QUICK_SECONDS = 0.5;
const STEP = 8;

let ceiling = 2 ** 30;

export const pieces = {
  size: 2 ** 20, // the most that nginx takes by default

  arrived(size, seconds) {
    if (seconds < QUICK_SECONDS) this.size = Math.min(Math.max(this.size, size * STEP), ceiling);
  },

  broke() {
    this.size = Math.max(Math.floor(this.size / STEP), LEAST_BYTES);
  },

  /** Whether a smaller one is worth a try. */
  refused(size) {
    ceiling = Math.min(ceiling, Math.max(Math.floor(size / 2), LEAST_BYTES));
    this.size = Math.min(this.size, ceiling);
    return size > LEAST_BYTES;
  },
};
