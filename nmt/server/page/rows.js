// A passage beside its translation, with the tools to correct it. Text and documents share these.
//
// A passage is { id, place, from, into, source, key, upload, text } with the server's details of
// its translation. One that has none yet has no `origin`, and may have an `error`.

import { arrange, assign, button, element, fromTemplate, say } from "./dom.js";
import { drop, editOf, keep, save, takeBack } from "./edits.js";
import { on } from "./events.js";
import { writtenIn } from "./languages.js";
import { pointable } from "./pointing.js";
import { post, settings } from "./server.js";

const ALTERNATIVES = 4;
// A document's markup, as the server shows it.
const TAG = /<\/?[gexwp]\d+(?::\d+)?\/?>/g;

export const textOf = (passage) => editOf(passage.id)?.text ?? passage.text;
const tagsOf = (passage) => (passage.upload && passage.source.match(TAG)) || [];

// A row's colour and its words for where the translation came from.
function verdict(passage, edit) {
  const { origin, confidence, doubtful, calibrated = true } = passage;
  if (edit?.state === "saved") return ["memory", "Saved"];
  if (edit?.state === "saving") return ["", "Saving…"];
  if (edit) return [edit.cause ? "failed" : "", settings.suggestions ? "Edited, not saved" : "Edited"];
  if (!origin) return passage.error ? ["failed", "Not translated"] : ["", "Translating…"];
  if (passage.unchanged) return ["", "Unchanged: it is not in a language to translate from"];
  if (passage.corrected && !doubtful) return ["memory", "Saved"];
  if (origin === "memory") {
    return doubtful ? ["doubtful", "Check: from memory, but implausible"] : ["memory", "From memory"];
  }
  const kind = doubtful ? "doubtful" : "";
  if (origin === "copied") return [kind, doubtful ? "Check: copied as it is" : "Copied as it is"];
  const share = `${Math.floor(100 * confidence)}%${calibrated ? "" : ", uncalibrated"}`;
  const learned = passage.isRelearned ? ", after a correction" : "";
  return [kind, `${doubtful ? "Check: confidence" : "Confidence"} ${share}${learned}`];
}

function problem(passage, edit) {
  if (!edit) return passage.error;
  if (edit.cause) return `Not saved. ${edit.cause}${edit.state === "failed" ? " Trying again." : ""}`;
  const missing = tagsOf(passage).filter((tag) => !edit.text.includes(tag));
  return missing.length ? `Keep ${missing.join(" and ")}, as the source has it.` : "";
}

class Row {
  constructor() {
    this.element = fromTemplate("row");
    const part = (selector) => this.element.querySelector(selector);
    for (const name of ["source", "mirror", "nearest", "badge", "failure"]) this[name] = part(`.${name}`);
    [this.box, this.list, this.buttons] = [part("textarea"), part(".alternatives"), {}];
    for (const node of this.element.querySelectorAll("[data-does]")) {
      this.buttons[node.dataset.does] = node;
      node.onclick = () => this.attempt(node.dataset.does);
    }
    this.box.oninput = () => this.change(this.box.value);
    this.box.onkeydown = (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (this.buttons.save.hidden || this.save()) {
        this.element.nextElementSibling?.querySelector("textarea").focus();
      }
    };
    const links = () => this.box.value === this.passage.text && this.passage.alignment || null;
    pointable(this.source, this.mirror, this.box, links);
  }

  show(passage, label) {
    if (label !== this.label) this.box.setAttribute("aria-label", `Translation of ${label}`);
    const edit = editOf(passage.id);
    const isSame = passage === this.passage && edit === this.edit;
    Object.assign(this, { passage, edit, label });
    if (isSame) return;
    const { box, buttons, nearest } = this;
    const [text, [className, badge]] = [textOf(passage), verdict(passage, edit)];
    assign(this.element, { className });
    assign(this.source, { textContent: passage.source, ...writtenIn(passage.from) });
    if (text !== this.mirror.textContent) this.source.textContent = passage.source; // It loses its marks.
    assign(this.mirror, { textContent: text, ...writtenIn(passage.into) });
    assign(box, { value: text, readOnly: !passage.origin && !edit, ...writtenIn(passage.into) });
    assign(this.badge, { textContent: [passage.place, badge].filter(Boolean).join(" · ") });
    say(this.failure, problem(passage, edit));
    const near = passage.origin !== "memory" && passage.nearest;
    say(nearest, near && `Approved, ${near.similarity}% alike: ${near.source} → ${near.target}`);

    const isOpen = edit ? ["edited", "refused"].includes(edit.state) : passage.origin !== "memory";
    const isTranslated = Boolean(passage.origin) && !passage.unchanged;
    const hadFocus = this.element.contains(document.activeElement) && document.activeElement;
    buttons.save.textContent = edit ? "Save correction" : "Approve";
    buttons.save.hidden = !(settings.suggestions && isOpen && (edit || isTranslated));
    buttons.alternatives.hidden = !isTranslated || tagsOf(passage).length > 0;
    buttons.discard.hidden = !edit || ["saving", "saved"].includes(edit.state);
    buttons.takeBack.hidden =
      !(settings.suggestions && (edit ? edit.state === "saved" : passage.corrected));
    if (hadFocus?.hidden) box.focus({ preventScroll: true });
  }

  async attempt(action) {
    try {
      await this[action]();
    } catch (error) {
      say(this.failure, error.message);
    }
  }

  change(text) {
    if (text === this.passage.text && this.edit?.state === "edited") drop(this.passage.id);
    else keep(this.passage, text);
  }

  // Returns whether it is being saved.
  save() {
    const text = this.box.value;
    if (!text.trim()) return say(this.failure, "An empty translation cannot be saved.");
    const question = "Approve the machine's translation as it is? Everyone will then get it as right.";
    if (!this.edit && !confirm(`${question}\n\n${text}`)) return false;
    save(this.passage, text);
    return true;
  }

  discard() {
    if (confirm(`Discard your edit?\n\n${this.edit.text}`)) drop(this.passage.id);
  }

  async takeBack() {
    if (confirm(`Take this correction back?\n\n${this.box.value}`)) await takeBack(this.passage);
  }

  async alternatives() {
    if (!this.list.hidden) return this.offer();
    const { source: q, from: source, into: target } = this.passage;
    const answer = await post("translate", { q, source, target, alternatives: ALTERNATIVES });
    this.offer([answer.translatedText, ...answer.alternatives].filter((x) => x !== this.box.value));
  }

  offer(texts) {
    const choice = (text) =>
      Object.assign(button(text, () => this.pick(text)), writtenIn(this.passage.into));
    const choices = texts?.length ? texts.map(choice) : ["The model has no other."];
    this.list.replaceChildren(...choices.map((x) => element("li", {}, x)));
    this.list.hidden = !texts;
    this.buttons.alternatives.setAttribute("aria-expanded", Boolean(texts));
  }

  pick(text) {
    const isTyped = this.edit && this.edit.state !== "saved" && this.edit.text !== this.picked;
    if (isTyped && !confirm(`Replace your edit?\n\n${this.edit.text}`)) return;
    this.change((this.picked = text));
    this.box.focus();
    this.offer();
  }
}

// A list of rows. A passage keeps its row, and so the focus and the caret, while others come and go.
export class Rows {
  #rows = new Map(); // For each id, a row for each time that it occurs.

  constructor(list) {
    this.list = list;
    on("edit", (id) => this.#rows.get(id)?.forEach((row) => row.show(row.passage, row.label)));
  }

  has(id) {
    return this.#rows.has(id);
  }

  // `label` names a passage for a screen reader.
  show(passages, label) {
    const [old, elements] = [this.#rows, []];
    this.#rows = new Map();
    passages.forEach((passage, number) => {
      const same = this.#rows.get(passage.id) ?? [];
      const row = old.get(passage.id)?.[same.length] ?? new Row();
      this.#rows.set(passage.id, same);
      same.push(row);
      row.show(passage, label(passage, number));
      elements.push(row.element);
    });
    arrange(this.list, elements);
    for (const { id, origin, text } of passages) {
      const edit = editOf(id);
      if (edit?.state === "saved" && origin === "memory" && text === edit.text.trim()) drop(id);
    }
  }
}
