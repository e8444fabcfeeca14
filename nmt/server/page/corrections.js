// The view of the corrections that the server has, to search and to take back.

import { $, assign, button, counted, element } from "./dom.js";
import { takeBack } from "./edits.js";
import { on } from "./events.js";
import { direction, modelsFor, writtenIn } from "./languages.js";
import { post, settings } from "./server.js";

let request;
let hasFailed = false;

function item({ source: from, target: into }, { q, s, key }) {
  const failure = element("span", { className: "failure" });
  async function ask() {
    if (!confirm(`Take this correction back?\n\n${s}`)) return;
    try {
      await takeBack({ from, into, source: q }, { source: from, target: into, q, key, tagged: true });
      $("search").focus({ preventScroll: true });
    } catch (error) {
      failure.textContent = error.message;
    }
  }
  const tools = [element("span", { className: "badge" }, key), button("Take back", ask), failure];
  const texts = [element("p", writtenIn(from), q), element("p", writtenIn(into), s)];
  return element("li", {}, ...texts, element("div", { className: "tools" }, ...tools));
}

async function list(offset = 0) {
  if (!settings.suggestions || !$("search").checkVisibility()) return;
  request?.abort();
  const { signal } = (request = new AbortController());
  const [model, ...others] = modelsFor(direction());
  try {
    if (others.length) throw new Error("Choose a language under From.");
    const asked = { source: model.source, target: model.target, q: $("search").value, offset };
    const { total, corrections } = await post("corrections", asked, { signal });
    $("stored")[offset ? "append" : "replaceChildren"](...corrections.map((x) => item(model, x)));
    $("more-stored").hidden = $("stored").children.length >= total;
    assign($("found"), { textContent: `${counted(total, "correction")}.`, className: "" });
    hasFailed = false;
  } catch (error) {
    if (signal.aborted) return;
    $("stored").replaceChildren();
    $("more-stored").hidden = true;
    assign($("found"), { textContent: error.message, className: "failure" });
    hasFailed = error.isPassing;
  }
}

$("search").oninput = () => list();
$("more-stored").onclick = () => list($("stored").children.length);
for (const name of ["view", "direction", "learned"]) on(name, () => list());
on("up", () => hasFailed && list());
