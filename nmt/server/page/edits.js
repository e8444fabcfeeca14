// What a person has typed as translations. It is stored at each key, apart from any row, so that it
// outlasts a reload, another direction or a change of its source.
//
// An edit is { id, from, into, source, key, upload, text, state, cause }, where `upload` is its
// document's. Its state is one of:
//
//   edited    typed, and not approved
//   saving    approved, and on its way
//   failed    approved, and to be sent again at the next heartbeat
//   refused   the server will not take it as it is
//   saved     the server has it. The edit is dropped once the server's own answer is the same.

import { $, counted, say } from "./dom.js";
import { emit, on } from "./events.js";
import { post } from "./server.js";
import { ofBrowser, watch } from "./storage.js";

const edits = new Map(ofBrowser.all("edit ").map((edit) => [edit.id, edit]));

export const editOf = (id) => edits.get(id);
export const allEdits = () => [...edits.values()];

// Spaces and the form of accents don't make another sentence.
export const idOf = (from, into, source) =>
  `${from} ${into} ${source.normalize().trim().replace(/\s+/g, " ")}`;

// The parameters that name a passage's correction.
export const naming = ({ from, into, source, key, upload }) => ({
  source: from,
  target: into,
  q: source,
  key,
  tagged: Boolean(upload),
});

function changed(id, edit) {
  if (edit) edits.set(id, edit);
  else edits.delete(id);
  const count = allEdits().filter((x) => x.state === "failed").length;
  say($("unsaved"), count && `Not saved yet: ${counted(count, "correction")}. Trying again.`);
  emit("edit", id);
}

export function keep({ id, from, into, source, key, upload }, text, state = "edited", cause = "") {
  const edit = { id, from, into, source, key, upload, text, state, cause };
  ofBrowser.set(`edit ${id}`, edit);
  changed(id, edit);
}

export function drop(id) {
  ofBrowser.remove(`edit ${id}`);
  changed(id);
}

let isSending = false;

// One at a time, so that a later correction of a sentence never arrives before an earlier one.
async function send(states) {
  if (isSending) return;
  isSending = true;
  const tried = new Set();
  for (let edit; (edit = allEdits().find((x) => states.includes(x.state) && !tried.has(x))); ) {
    const error = await post("suggest", { ...naming(edit), s: edit.text }).then(() => null, (x) => x);
    if (editOf(edit.id) === edit) { // Otherwise it was edited again meanwhile.
      keep(edit, edit.text, !error ? "saved" : error.isPassing ? "failed" : "refused", error?.message);
      tried.add(editOf(edit.id));
    }
    if (!error) emit("learned", edit);
  }
  isSending = false;
}

export function save(passage, text) {
  keep(passage, text, "saving");
  send(["saving"]);
}

export async function takeBack(passage, parameters = naming(passage)) {
  const { takenBack } = await post("forget", parameters);
  const id = (x) => idOf(x.from, x.into, x.source);
  for (const edit of allEdits()) if (edit.state === "saved" && id(edit) === id(passage)) drop(edit.id);
  emit("learned", passage);
  if (!takenBack) throw new Error("The server has no such correction.");
}

for (const edit of allEdits()) if (edit.state === "saved" && !edit.upload) drop(edit.id);
watch("edit ", (old, edit) => changed((edit ?? old).id, edit));
on("up", () => send(["saving", "failed"]));
