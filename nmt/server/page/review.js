// The view of one document's passages, doubtful ones first.

import { $, assign, counted } from "./dom.js";
import { on } from "./events.js";
import { Rows } from "./rows.js";
import { post } from "./server.js";
import { ofTab } from "./storage.js";

// A long document is shown, and translated again, so many passages at a time.
const AT_ONCE = 100;

const rows = new Rows($("passages"));
const [title, status] = $("review").children;

// { upload, id, passages, outdated }. `outdated` has the places of those to translate again.
let open;
let refreshing;

export const reviewed = () => open?.upload;
export const lastReviewed = () => ofTab.get("reviewed");

const show = (passages) => rows.show(passages, (passage) => `passage ${passage.number + 1}`);

function passageOf({ uid, source: from, target: into }, given) {
  const place = `${given.key ? `${given.key}, ` : ""}passage ${given.number + 1}`;
  return { ...given, id: `${uid} ${given.number}`, upload: uid, from, into, place };
}

export function close() {
  open = undefined;
  ofTab.remove("reviewed");
  $("review").hidden = true;
  show([]);
}

export async function review(upload) {
  const { passages } = await post("documents/passages", { id: upload.id });
  const own = (open = { upload, passages: passages.map((x) => passageOf(upload, x)), outdated: [] });
  ofTab.set("reviewed", upload.uid);
  const left = upload.total - passages.length;
  title.textContent = upload.name;
  const rest = left ? ` The download has ${counted(left, "more passage")}, which are not listed.` : "";
  assign(status, { textContent: `Passages to check come first. The download has your edits.${rest}` });
  $("review").hidden = false;
  // Rows that are there already stay, since someone may be typing in one.
  const first = rows.has(own.passages[0].id) ? passages.length : AT_ONCE;
  for (let end = first; open === own && end < passages.length + 4 * AT_ONCE; end += 4 * AT_ONCE) {
    show(own.passages.slice(0, end));
    await new Promise((resolve) => setTimeout(resolve));
  }
}

async function refresh(own) {
  while (open === own && own.outdated.length) {
    const places = own.outdated.splice(0, AT_ONCE);
    const numbers = places.map((at) => own.passages[at].number);
    try {
      const { passages } = await post("documents/passages", { id: own.upload.id, numbers });
      places.forEach((at, i) => {
        const [old, now] = [own.passages[at], passageOf(own.upload, passages[i])];
        own.passages[at] = { ...now, isRelearned: old.isRelearned || old.text !== now.text };
      });
    } catch (error) {
      own.outdated = error.isPassing ? [...new Set([...places, ...own.outdated])] : [];
      return;
    }
    if (open === own) show(own.passages);
  }
}

// Translates again what a correction may have changed. It ends when that is done, or has failed.
export function refreshed() {
  if (open?.outdated.length) refreshing ??= refresh(open).finally(() => (refreshing = undefined));
  return refreshing;
}

on("learned", ({ id, from, into }) => {
  if (open?.upload.source !== from || open.upload.target !== into) return;
  const around = Math.max(0, open.passages.findIndex((x) => x.id === id));
  open.outdated = [...open.passages.keys()].sort((a, b) => Math.abs(a - around) - Math.abs(b - around));
  refreshed();
});
on("up", refreshed);
