// The list of documents, which only this browser has: sending them, their state, and downloading.
//
// An upload is { uid, time, file, options } and the server's last answer: either
// { id, name, source, target, total, notes } or { error, ask, columns }. It has no `id` any more
// once the server has dropped it. Its bytes and its edits stay here, so it can be sent again.

import { $, arrange, assign, counted, element, fromTemplate, say } from "./dom.js";
import { allEdits, drop } from "./edits.js";
import { on } from "./events.js";
import { direction, nameOf } from "./languages.js";
import { close, lastReviewed, refreshed, review, reviewed } from "./review.js";
import { post, settings, upload as postFile } from "./server.js";
import { files, ofBrowser, watch } from "./storage.js";

const CHOICES = {
  encoding: {
    "windows-1252": "Western (Windows-1252)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "windows-1257": "Baltic (Windows-1257)",
    "windows-1258": "Vietnamese (Windows-1258)",
    cp874: "Thai (Windows-874)",
    cp932: "Japanese (Shift JIS)",
    cp949: "Korean (Windows-949)",
    gb18030: "Simplified Chinese (GB 18030)",
    cp950: "Traditional Chinese (Big5)",
    "mac-roman": "Western (Mac)",
    "utf-16-le": "UTF-16",
  },
  separator: { ",": "Commas", ";": "Semicolons", "\t": "Tabs", "|": "Bars" },
};
const ASKED = { encoding: "Encoding", separator: "Separator", columns: "Column" };

const entries = new Map();

class Entry {
  constructor(upload) {
    this.upload = upload;
    this.element = fromTemplate("upload");
    this.part = (selector) => this.element.querySelector(selector);
    for (const node of this.element.querySelectorAll("[data-does]")) {
      node.onclick = () => this.attempt(node.dataset.does);
    }
    entries.set(upload.uid, this);
    this.show();
    list();
  }

  async attempt(action) {
    say(this.part(".failure"), "");
    try {
      await this[action]();
    } catch (error) {
      say(this.part(".failure"), error.message);
    }
  }

  store(changes) {
    this.upload = { ...this.upload, ...changes };
    ofBrowser.set(`upload ${this.upload.uid}`, this.upload);
    this.show();
  }

  edits() {
    return allEdits().filter((edit) => edit.upload === this.upload.uid);
  }

  state() {
    const { id, name, error, target, notes } = this.upload;
    if (this.sending) return "Sending…";
    if (id) return `In ${nameOf(target)}. ${notes.join(" ")}`;
    const dropped = "The server no longer has it. Translate it again, and your edits come back.";
    return error ?? (name ? dropped : "It was not translated.");
  }

  show() {
    const { upload, part, sending } = this;
    const [isReady, ask] = [!sending && upload.id, !sending && upload.ask];
    const hadFocus = this.element.contains(document.activeElement) && document.activeElement;
    assign(part("strong"), { textContent: upload.file });
    assign(part("p"), { textContent: this.state(), className: upload.error ? "failure" : "" });
    const shown = {
      progress: sending,
      ".choice": ask,
      ".header": ask === "columns",
      "[data-does=cancel]": sending,
      "[data-does=send]": !sending && !isReady,
      "[data-does=review]": isReady,
      "[data-does=download]": isReady,
    };
    for (const selector in shown) part(selector).hidden = !shown[selector];
    if (hadFocus && !hadFocus.checkVisibility()) part("button:not([hidden])").focus();
    if (!ask) return;
    const columns = upload.columns?.map((name, i) => [i + 1, `${i + 1}: ${name}`]);
    const choices = ask === "columns" ? columns : Object.entries(CHOICES[ask]);
    part(".choice span").textContent = ASKED[ask];
    part("select").replaceChildren(...choices.map(([value, x]) => element("option", { value }, x)));
  }

  report({ done, total, isSending }) {
    if (done === undefined) return;
    if (total) assign(this.part("progress"), { max: total, value: done });
    else this.part("progress").removeAttribute("value");
    const textContent = isSending ? "Sending…" : total ? "Translating…" : "Waiting for the server…";
    assign(this.part("p"), { textContent });
  }

  async send() {
    const { uid, file, ask, name } = this.upload;
    // Edits are in the document's languages. Before it has any, the person may choose others.
    const { from, into } = name ? { from: this.upload.source, into: this.upload.target } : direction();
    const options = { ...this.upload.options };
    if (ask) options[ask] = this.part("select").value;
    if (ask === "columns") options.header = this.part(".header input").checked;
    const { signal } = (this.sending = new AbortController());
    this.store({ id: null, error: null, ask: null, options });
    let answer;
    try {
      const bytes = this.bytes ?? (await files.get(uid));
      if (!bytes) throw new Error("This browser no longer has the file. Choose it again.");
      signal.throwIfAborted();
      const fields = { ...options, source: from, target: into, file: new File([bytes], file) };
      answer = await postFile("documents", fields, (progress) => this.report(progress), signal);
    } catch (error) {
      answer = { error: signal.aborted ? "Cancelled." : error.message };
    }
    this.sending = null;
    if (!entries.has(uid)) return;
    this.store(answer);
    if (answer.id && (reviewed()?.uid ?? uid) === uid) await review(this.upload);
  }

  cancel() {
    this.sending?.abort();
  }

  async review() {
    await review(this.upload);
    $("review").scrollIntoView();
  }

  async download() {
    await refreshed();
    const edits = this.edits();
    const numbers = edits.map((edit) => Number(edit.id.split(" ")[1]));
    const asked = { id: this.upload.id, numbers, texts: edits.map((edit) => edit.text) };
    const href = URL.createObjectURL(await post("documents/download", asked, { read: "blob" }));
    element("a", { href, download: this.upload.name }).click();
    setTimeout(URL.revokeObjectURL, 60000, href);
  }

  async remove() {
    const { uid, id, file } = this.upload;
    const count = this.edits().filter((edit) => edit.state !== "saved").length;
    if (count && !confirm(`Remove ${file}, with ${counted(count, "unsaved edit")}?`)) return;
    for (const edit of this.edits()) drop(edit.id);
    ofBrowser.remove(`upload ${uid}`);
    this.unlist();
    $("file").focus();
    await files.remove(uid);
    if (id) await post("documents/status", { ids: [], drop: id });
  }

  unlist() {
    this.cancel();
    entries.delete(this.upload.uid);
    if (reviewed()?.uid === this.upload.uid) close();
    list();
  }
}

function list() {
  const latestFirst = [...entries.values()].sort((a, b) => b.upload.time - a.upload.time);
  arrange($("uploads"), latestFirst.map((entry) => entry.element));
}

export async function add(chosen) {
  for (const file of chosen) {
    const uid = crypto.getRandomValues(new Uint32Array(3)).join("-");
    const entry = new Entry({ uid, time: Date.now(), file: file.name });
    try {
      if (file.size > settings.fileLimit) {
        throw new Error(`It is over the limit of ${settings.fileLimit / 1e6} MB.`);
      }
      entry.bytes = await file.arrayBuffer();
    } catch (error) {
      entry.store({ error: error.message });
      continue;
    }
    if (await files.set(uid, entry.bytes)) entry.bytes = null;
    await entry.attempt("send");
  }
}

// Asking keeps the document under review alive, and shows which others the server has dropped.
async function check() {
  const ready = [...entries.values()].filter((entry) => entry.upload.id);
  const ids = ready.map((entry) => entry.upload.id);
  if (!ids.length) return;
  const { kept } = await post("documents/status", { ids, using: reviewed()?.id });
  ready.forEach((entry, i) => kept[i] || entry.upload.id !== ids[i] || entry.store({ id: null }));
  const last = entries.get(lastReviewed())?.upload;
  if (last?.id && last.id !== reviewed()?.id) await review(last);
}

for (const upload of ofBrowser.all("upload ")) new Entry(upload);
watch("upload ", (old, upload) => {
  const entry = entries.get((upload ?? old).uid);
  if (!upload) entry?.unlist();
  else if (entry) Object.assign(entry, { upload }).show();
  else new Entry(upload);
});
on("connected", () => entries.forEach((entry) => entry.show()));
on("up", () => check().catch(() => {})); // The next heartbeat asks again.

$("file").onchange = () => {
  add([...$("file").files]);
  $("file").value = "";
};
