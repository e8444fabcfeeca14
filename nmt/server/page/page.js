// Starts the page, and shows the view that its address names.

import "./corrections.js";
import { $ } from "./dom.js";
import { emit } from "./events.js";
import { choose } from "./languages.js";
import { settings, watchServer } from "./server.js";
import { wipe } from "./storage.js";
import "./text.js";
import { add } from "./uploads.js";

function showView() {
  const views = [...document.querySelectorAll("[data-view]")];
  const shown = views.find((view) => `#${view.dataset.view}` === location.hash) ?? views[0];
  for (const view of views) view.hidden = view !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === `#${shown.dataset.view}` && "page");
  }
  emit("view");
}

window.onhashchange = showView;
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  location.hash = "documents";
  add([...event.dataTransfer.files]);
};
$("wipe").onclick = async () => {
  if (!confirm("Remove your text, unsaved edits and documents? Saved corrections stay.")) return;
  await wipe();
  location.reload();
};

showView();
watchServer(() => {
  $("file").accept = settings.supportedFilesFormat.join(",");
  $("to-corrections").hidden = !settings.suggestions;
  emit("connected");
  choose();
});
