// The text to translate. It is stored at each key, and what a swap replaces can be had back.

import { $, button, counted, element } from "./dom.js";
import { choose, direction, reversed } from "./languages.js";
import { ofBrowser, ofTab } from "./storage.js";

// A tab has its own text, and a new one begins with the last that was typed anywhere.
// `isTyped` is false while the text is just as a swap left it.
let draft = ofTab.get("source") ?? ofBrowser.get("source") ?? { text: "", isTyped: true };

const earlierTexts = () => ofBrowser.get("earlier") ?? [];

function store(text, isTyped) {
  draft = { text, isTyped };
  for (const area of [ofTab, ofBrowser]) area.set("source", draft);
}

function replace({ text, from, into }, isTyped) {
  const leaving = draft.isTyped && draft.text.trim() ? [{ text: draft.text, ...direction() }] : [];
  const isListedAnew = (x) => x.text === leaving[0]?.text || (isTyped && x.text === text);
  setEarlier([...leaving, ...earlierTexts().filter((x) => !isListedAnew(x))]);
  store(($("source").value = text), isTyped);
  choose({ from, into });
}

function setEarlier(texts) {
  ofBrowser.set("earlier", texts);
  $("earlier").hidden = !texts.length;
  $("earlier").firstElementChild.textContent = counted(texts.length, "earlier text");
  $("earlier").lastElementChild.replaceChildren(...texts.map(earlierItem));
}

function earlierItem(earlier) {
  const start = earlier.text.slice(0, 200);
  function discard() {
    if (!confirm(`Discard this text?\n\n${start}`)) return;
    setEarlier(earlierTexts().filter((x) => x.text !== earlier.text));
    $("source").focus();
  }
  function bringBack() {
    replace(earlier, true);
    $("source").focus();
  }
  const tools = [button("Bring back", bringBack), button("Discard", discard)];
  const shown = element("p", { dir: "auto" }, start);
  return element("li", {}, shown, element("div", { className: "tools" }, ...tools));
}

// The translation, if there is one, becomes the source. Swapping back undoes that.
export function swap(translation) {
  const [back, [last]] = [reversed(direction()), earlierTexts()];
  if (!draft.isTyped && last?.from === back.from && last.into === back.into) replace(last, true);
  else if (translation?.trim()) replace({ ...back, text: translation }, false);
  else choose(back);
}

$("source").value = draft.text + $("source").value; // Typing may have begun before the script came.
store($("source").value, draft.isTyped);
$("source").addEventListener("input", () => store($("source").value, true));
setEarlier(earlierTexts());
