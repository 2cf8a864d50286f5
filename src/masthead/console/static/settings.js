// The page's copy of the server's settings, shared by the own-ship form and the region editor.

import { showNotice } from "./alerts.js";
import { requestJson } from "./client.js";

const listeners = [];
let pendingPatchCount = 0;
export let settings;

/** Calls `listener` whenever `settings` changes, and after every patch, even a rejected one. */
export const subscribeToSettings = (listener) => listeners.push(listener);

export function receiveSettings(next) {
  // While a patch is pending, an in-flight view state would briefly restore the old value.
  if (!pendingPatchCount && JSON.stringify(next) !== JSON.stringify(settings)) publishSettings(next);
}

/** Sends `sections` to the server, and resolves to whether it accepted them. */
export async function patchSettings(sections) {
  pendingPatchCount++;
  const next = await requestJson("PATCH", "settings", sections).catch((error) => showNotice(`Not changed. ${error.message}`));
  pendingPatchCount--;
  if (next?.not_saved) showNotice(`Changed, but not saved in ${next.file}: ${next.not_saved}`);
  if (!pendingPatchCount) publishSettings(next ?? settings);
  return Boolean(next);
}

function publishSettings(next) {
  settings = next;
  for (const listener of listeners) listener();
}
