// What takes git to show: lists of files, diffs and held files. Drawing asks for them, and they arrive later.
import { pause, result } from './server.js';

// The version of something that is changing.
export const live = Symbol('live');

const views = new Map(); // by address
export const unfolded = new Set();

// A browser has few connections, and the list must always get one.
const lanes = [Promise.resolve(), Promise.resolve()];

async function load(address, entry, version) {
  if (views.get(address) !== entry) return;
  const start = Date.now();
  entry.result = await result(address);
  entry.version = version;
  dispatchEvent(new Event('redraw'));
  // A slow one is asked for less often.
  pause(entry.result.ok ? Date.now() - start : 1000).then(() => { entry.loading = false; });
}

// Returns the latest result, if there is one yet. It is loaded again if version has changed, or if it had failed.
export function view(address, version) {
  if (!views.has(address)) views.set(address, {});
  const entry = views.get(address);
  if (!entry.loading && (!entry.result?.ok || version === live || version !== entry.version)) {
    entry.loading = true;
    lanes.push(lanes.shift().then(() => load(address, entry, version)));
  }
  return entry.result;
}

export function toggle(address) {
  if (!unfolded.delete(address)) unfolded.add(address);
  views.delete(address);
}

export function forgetViews() {
  views.clear();
  unfolded.clear();
}
