// The view of a text: each sentence beside its translation, kept up to date as the person types.

import { $, assign, copy, counted } from "./dom.js";
import { allEdits, editOf } from "./edits.js";
import { on } from "./events.js";
import { choose, direction, nameOf, reversed, writtenIn } from "./languages.js";
import { Rows, textOf } from "./rows.js";
import { settings } from "./server.js";
import { swap } from "./source.js";
import { areCurrent, cancel, outdate, passagesOf, translate } from "./translations.js";

const rows = new Rows($("lines"));
const setAside = new Rows($("set-aside").lastElementChild);

let passages = [];
let timer, updating;
let failure = "";

const lines = () => $("source").value.split("\n");
const caretLine = () => $("source").value.slice(0, $("source").selectionStart).split("\n").length - 1;

// The whole translation, with edits. There is none while a line lacks its own.
function translation() {
  const chosen = direction();
  const all = lines().map((line) => passagesOf(chosen, line));
  if (failure || all.flat().some((x) => !x.origin && !editOf(x.id))) return null;
  return all.map((own) => own.map((x) => textOf(x) + x.after).join("")).join("\n");
}

function show() {
  const chosen = direction();
  passages = lines().flatMap((line) => passagesOf(chosen, line));
  rows.show(passages, (_, number) => `sentence ${number + 1}`);
  $("copy").hidden = !passages.length;
  showSetAside();
  showStatus();
}

// Edits whose sentence is no longer in the text, or is not in this direction.
function showSetAside() {
  const unseen = allEdits().filter((x) => !x.upload && x.state !== "saved" && !rows.has(x.id));
  const asPassage = (x) => ({ ...x, text: "", place: `${nameOf(x.from)} into ${nameOf(x.into)}` });
  setAside.show(unseen.map(asPassage), (_, number) => `sentence ${number + 1} set aside`);
  $("set-aside").hidden = !unseen.length;
  const textContent = `${counted(unseen.length, "edit")} set aside, since the text or its languages changed`;
  assign($("set-aside").firstElementChild, { textContent });
}

function showStatus() {
  const count = (test) => passages.filter((x) => !editOf(x.id) && test(x)).length;
  const waiting = count((x) => !x.origin && !x.error);
  const names = new Set(passages.filter((x) => x.origin).map((x) => nameOf(x.from)));
  const parts = [
    direction().from === "auto" && names.size && `${[...names].join(", ")}.`,
    passages.length && `${counted(passages.length, "sentence")}:`,
    passages.length && `${count((x) => x.origin === "memory")} from memory,`,
    passages.length && `${count((x) => x.doubtful && !x.unchanged)} to check.`,
    failure || (waiting && `${waiting.toLocaleString("en")} still to translate.`),
  ];
  const textContent = parts.filter(Boolean).join(" ");
  assign($("status"), { textContent, className: failure ? "failure" : "" });
}

// Text that is mostly in the target language is meant to go the other way.
function turnRound() {
  const { into } = direction();
  const size = (some) => some.reduce((sum, x) => sum + x.source.length, 0);
  const inTarget = size(passages.filter((x) => x.unchanged && x.from === into));
  if (2 * inTarget > size(passages) && reversed(direction())) choose(reversed(direction()));
}

function update(around = caretLine()) {
  clearTimeout(timer);
  if (!settings.models) return;
  const own = translate(direction(), lines(), around, show).then(() => "", (error) => error);
  updating = own.then((error) => {
    if (error.name === "AbortError") return;
    failure = error.message ?? "";
    show();
    if (!failure) turnRound();
  });
}

// Waits until the translation is that of the present text, or has failed.
async function settled() {
  if (!areCurrent(direction(), lines())) update();
  for (let awaited; awaited !== updating; ) await (awaited = updating);
  return translation();
}

$("source").addEventListener("input", () => {
  cancel();
  clearTimeout(timer);
  timer = setTimeout(update, settings.frontendTimeout);
});

$("swap").onclick = async () => {
  const before = $("source").value;
  const text = $("source").checkVisibility() ? await settled() : null;
  swap($("source").value === before ? text : null);
};

$("copy").onclick = async () => {
  try {
    const text = await settled();
    if (text === null) throw new Error("Some lines have no translation.");
    await copy(text);
    assign($("status"), { textContent: "Copied.", className: "" });
  } catch (error) {
    assign($("status"), { textContent: `Not copied. ${error.message}`, className: "failure" });
  }
};

on("direction", () => {
  assign($("source"), writtenIn(direction().from));
  update();
  show();
});
on("connected", outdate);
on("up", () => failure && update());
on("edit", () => {
  showSetAside();
  showStatus();
});
on("learned", ({ source }) => {
  outdate();
  update(lines().findIndex((line) => line.includes(source)));
});
