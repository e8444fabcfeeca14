// What this browser keeps. Each edit and each document has a key of its own, so that two tabs never
// write over each other's.

import { $ } from "./dom.js";

// Several servers may stand behind one proxy, each at its own path.
const PREFIX = `nmt${location.pathname}`;

function failed() {
  $("no-storage").hidden = false;
  window.onbeforeunload = (event) => event.preventDefault();
}

// A browser's settings can make any use of its storage throw.
function attempt(action) {
  try {
    return action();
  } catch {
    failed();
  }
}

function store(area) {
  const keys = (start) => Object.keys(window[area]).filter((x) => x.startsWith(PREFIX + start));
  return {
    get: (name) => attempt(() => JSON.parse(window[area].getItem(PREFIX + name))),
    set: (name, value) => attempt(() => window[area].setItem(PREFIX + name, JSON.stringify(value))),
    remove: (name) => attempt(() => window[area].removeItem(PREFIX + name)),
    all: (start) => attempt(() => keys(start).map((x) => JSON.parse(window[area][x]))) ?? [],
    clear: () => attempt(() => keys("").forEach((x) => window[area].removeItem(x))),
  };
}

export const ofBrowser = store("localStorage");
export const ofTab = store("sessionStorage");

// Calls `listener` with the old and the new value when another tab changes one.
export function watch(start, listener) {
  window.addEventListener("storage", ({ key, oldValue, newValue }) => {
    if (key?.startsWith(PREFIX + start)) listener(JSON.parse(oldValue), JSON.parse(newValue));
  });
}

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

let database;

async function withFiles(action) {
  try {
    if (!database) {
      const opening = indexedDB.open(PREFIX);
      opening.onupgradeneeded = () => opening.result.createObjectStore("files");
      database = result(opening);
    }
    const transaction = (await database).transaction("files", "readwrite");
    return await result(action(transaction.objectStore("files")));
  } catch {
    failed();
  }
}

// Uploaded files' bytes, so that a document can be translated again when the server has dropped it.
export const files = {
  get: (name) => withFiles((all) => all.get(name)),
  set: (name, bytes) => withFiles((all) => all.put(bytes, name)),
  remove: (name) => withFiles((all) => all.delete(name)),
};

export async function wipe() {
  await withFiles((all) => all.clear());
  ofBrowser.clear();
  ofTab.clear();
}
