// The choice of languages, and what is known of their models.

import { $, element } from "./dom.js";
import { emit } from "./events.js";
import { settings } from "./server.js";
import { ofBrowser, ofTab } from "./storage.js";

export const nameOf = (code) => settings.names?.[code] ?? code;
export const direction = () => ({ from: $("from").value, into: $("into").value });

// The properties of an element whose text is in this language.
export const writtenIn = (code) => ({
  dir: settings.rightToLeft?.includes(code) ? "rtl" : "auto",
  lang: code === "auto" ? "" : code,
});

export const modelsFor = ({ from, into }) =>
  settings.models.filter((x) => [x.source, "auto"].includes(from) && (!into || x.target === into));

// The direction that leads back, if a model has it.
export function reversed({ from, into }) {
  const [model] = modelsFor({ from: into, into: from === "auto" ? "" : from });
  return model && { from: from === "auto" ? from : into, into: model.target };
}

function offer(select, codes, wanted) {
  const title = (code) => (code === "auto" ? "Detect the language" : nameOf(code));
  select.replaceChildren(...codes.map((value) => element("option", { value }, title(value))));
  select.value = codes.includes(wanted) ? wanted : codes[0];
}

export function choose({ from, into } = ofTab.get("direction") ?? ofBrowser.get("direction") ?? {}) {
  const sources = [...new Set(settings.models.map((model) => model.source))];
  offer($("from"), sources.length > 1 ? [...sources, "auto"] : sources, from);
  const targets = modelsFor({ from: $("from").value }).map((model) => model.target);
  offer($("into"), [...new Set(targets)], into);
  const chosen = direction();
  for (const store of [ofTab, ofBrowser]) store.set("direction", chosen);
  $("swap").disabled = !reversed(chosen);
  $("poor-model").hidden = !modelsFor(chosen).some((model) => model.doubtful);
  $("trust").replaceChildren(...modelsFor(chosen).map(describe));
  emit("direction");
}

function describe(model) {
  const scores = (x) => `BLEU ${x.bleu.toFixed(1)} and chrF ${x.chrf.toFixed(1)}`;
  const parts = [`${nameOf(model.source)} into ${nameOf(model.target)}, by the model ${model.name}.`];
  if (model.pairs) parts.push(`It was trained on ${model.pairs.toLocaleString("en")} pairs.`);
  if (model.split) {
    const set = model.split === "test" ? "test set" : "validation set, which flatters it a little,";
    parts.push(`On its ${set} it scores ${scores(model)}.`);
  }
  if (model.exact !== null) {
    parts.push(`${Math.round(100 * model.exact)}% of those translations were word for word a person's.`);
  }
  if (model.baselines?.copy) parts.push(`Copying the source scores ${scores(model.baselines.copy)}.`);
  if (model.note) parts.push(model.note);
  return element("p", {}, parts.join(" "));
}

$("from").onchange = $("into").onchange = () => choose(direction());
