// Keeping a page up to date.

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

const RETRY_SECONDS = 2;
const TYPING_SECONDS = 0.25;

/** Wrap `act` so that it waits for a pause in the typing. */
export function afterTyping(act) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, 1000 * TYPING_SECONDS);
  };
}

/**
 * Call `refresh` again and again, until the page is left or it returns no pause in seconds.
 * A hidden tab asks nothing, and an outage is shown and waited out.
 */
export async function keepFresh({ signal, fail }, refresh, pause = 0) {
  while (pause !== undefined) {
    await sleep(pause);
    if (document.hidden) {
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    }
    if (signal.aborted) return;
    try {
      pause = await refresh();
      document.body.classList.remove("offline");
    } catch (error) {
      if (!error.passing) return fail(error);
      document.body.classList.add("offline");
      pause = RETRY_SECONDS;
    }
  }
}

/** Wrap `load(signal, ...)` so that each call abandons the one before: an old answer must not land on a new one. */
export function latest(pageSignal, load, fail) {
  let controller;
  return async (...args) => {
    controller?.abort();
    controller = new AbortController();
    const signal = AbortSignal.any([pageSignal, controller.signal]);
    await load(signal, ...args).catch((error) => signal.aborted || fail(error));
  };
}
