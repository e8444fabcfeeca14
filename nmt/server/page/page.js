// Whatever comes from a user or a model is set as text, and never as HTML.

const $ = (id) => document.getElementById(id);
const ALTERNATIVES = 4;
const HEARTBEAT_MILLISECONDS = 2000;

let settings;
let languages = [];
// One for each line of the source: { source, from, into, text, edited, element }. A blank line has
// no element.
let lines = [];
let turn = 0; // Only the latest request's answer is shown.
let timer;

// ---- Talking to the server ----

class Gone extends Error {}

async function call(path, options) {
  let response, answer;
  try {
    response = await fetch(path, options);
    answer = await response.json();
  } catch {
    $("gone").hidden = false;
    throw new Gone();
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function post(path, values) {
  const body = JSON.stringify({ ...values, api_key: $("key").value });
  return call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body });
}

// An event's handler, whose failure is shown to the user.
const reporting = (action) => async (event) => {
  try {
    $("error").hidden = true;
    await action(event);
  } catch (error) {
    $("error").textContent = error.message;
    $("error").hidden = error instanceof Gone;
  }
};

async function watchServer() {
  try {
    await call("health", { signal: AbortSignal.timeout(5 * HEARTBEAT_MILLISECONDS) });
    if (!$("gone").hidden || !settings) {
      $("gone").hidden = true;
      await load();
    }
  } catch {
    // The banner says so, and the next beat tries again.
  }
  setTimeout(watchServer, HEARTBEAT_MILLISECONDS);
}

async function load() {
  [languages, settings] = await Promise.all([call("languages"), call("frontend/settings")]);
  $("key-row").hidden = !settings.keyRequired;
  $("file").accept = settings.supportedFilesFormat.join(",");
  choose($("from").value || settings.language.source.code, $("into").value);
  await reporting(translate)();
}

// ---- Languages and scores ----

const nameOf = (code) => languages.find((x) => x.code === code)?.name ?? code;
const directionOf = (code) => (settings.rightToLeft.includes(code) ? "rtl" : "auto");

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function offer(select, codes, wanted) {
  const title = (code) => (code === "auto" ? "Detect the language" : nameOf(code));
  select.replaceChildren(...codes.map((code) => element("option", title(code), { value: code })));
  select.value = codes.includes(wanted) ? wanted : codes[0];
}

function choose(from, into) {
  const sources = [...new Set(settings.models.map((model) => model.source))];
  offer($("from"), sources.length > 1 ? [...sources, "auto"] : sources, from);
  from = $("from").value;
  const models = settings.models.filter((model) => [model.source, "auto"].includes(from));
  offer($("into"), [...new Set(models.map((model) => model.target))], into);
  into = $("into").value;
  Object.assign($("source"), { dir: directionOf(from), lang: from === "auto" ? "" : from });
  $("swap").disabled = !settings.models.some((x) => x.source === into && x.target === from);
  $("trust").replaceChildren(...models.filter((x) => x.target === into).map(describe));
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
  if (model.doubtful) parts.push("Its training was unfinished or poor, so it may write nonsense.");
  return element("p", parts.join(" "), { className: model.doubtful ? "problem" : "" });
}

// ---- Text ----

const translation = () => lines.map((line) => line.text).join("\n");

async function translate() {
  const own = ++turn;
  const [q, from, into] = [$("source").value.split("\n"), $("from").value, $("into").value];
  $("result").classList.add("stale");
  const answer = q.join("").trim()
    ? await post("translate", { q, source: from, target: into, details: true })
    : { translatedText: [] };
  if (own !== turn) return;
  $("result").classList.remove("stale");

  // An edit outlasts typing elsewhere in the source.
  const edited = lines.filter((line) => line.edited && line.into === into);
  lines = answer.translatedText.map((text, i) => {
    const line = { source: q[i], from: answer.detectedLanguage?.[i].language ?? from, into, text };
    const kept = edited.findIndex((x) => x.source === line.source && x.from === line.from);
    if (kept >= 0) return edited.splice(kept, 1)[0];
    return text.trim() ? withElement(line, answer.details[i], i + 1) : line;
  });
  const shown = lines.filter((line) => line.element);
  $("lines").replaceChildren(...shown.map((line) => line.element));
  fitHeights();
  $("nothing").hidden = shown.length > 0;
  $("copy").hidden = !shown.length || !navigator.clipboard;
  const count = (kind) => $("lines").querySelectorAll(`li.${kind}`).length;
  const names = [...new Set(shown.map((line) => nameOf(line.from)))].join(", ");
  const counts = `${count("memory")} from memory, ${count("doubtful")} to check, of ${shown.length}.`;
  $("status").textContent = shown.length ? (from === "auto" ? `${names}: ` : "") + counts : "";
}

function withElement(line, details, number) {
  line.element = $("line").content.firstElementChild.cloneNode(true);
  const part = (selector) => line.element.querySelector(selector);
  const [box, more, list] = [part("textarea"), part(".more"), part(".alternatives")];
  const asked = { q: line.source, source: line.from, target: line.into };

  function mark(kind, text) {
    line.element.className = kind;
    part(".badge").textContent = text;
  }

  function change(text) {
    Object.assign(line, { text, edited: true });
    if (box.value !== text) box.value = text;
    mark("", settings.suggestions ? "Edited, not saved" : "Edited");
    fitHeights([box]);
  }

  function showAlternatives(shown) {
    list.hidden = !shown;
    more.setAttribute("aria-expanded", shown);
  }

  function alternative(text) {
    const button = element("button", text, { type: "button", dir: box.dir, lang: box.lang });
    button.onclick = () => {
      change(text);
      showAlternatives(false);
      box.focus();
    };
    const item = element("li", "");
    item.append(button);
    return item;
  }

  Object.assign(box, { value: line.text, lang: line.into, dir: directionOf(line.into) });
  box.setAttribute("aria-label", `Translation of line ${number}`);
  box.oninput = () => change(box.value);
  mark(...verdict(details));

  more.onclick = reporting(async () => {
    if (!list.hidden) return showAlternatives(false);
    const answer = await post("translate", { ...asked, alternatives: ALTERNATIVES });
    const texts = [answer.translatedText, ...answer.alternatives].filter((x) => x !== line.text);
    const none = element("li", "The model has no other.", { className: "quiet" });
    list.replaceChildren(...(texts.length ? texts.map(alternative) : [none]));
    showAlternatives(true);
  });

  part(".save").hidden = !settings.suggestions;
  part(".save").onclick = reporting(async () => {
    const s = line.text;
    await post("suggest", { ...asked, s });
    if (line.text !== s) return; // It was edited again meanwhile.
    line.edited = false;
    mark("memory", "Saved to memory");
    $("status").textContent = s.trim() ? "The correction is saved." : "The correction is taken back.";
    if (!s.trim()) await translate();
  });
  return line;
}

function verdict({ origin, confidence, doubtful, calibrated = true }) {
  if (origin === "memory") {
    return doubtful ? ["doubtful", "Check: from memory, but implausible"] : ["memory", "From memory"];
  }
  const kind = doubtful ? "doubtful" : "";
  if (origin === "copied") return [kind, doubtful ? "Check: copied as it is" : "Copied as it is"];
  const share = `${Math.floor(100 * confidence)}%${calibrated ? "" : ", uncalibrated"}`;
  return [kind, doubtful ? `Check: confidence ${share}` : `Confidence ${share}`];
}

// All are measured before any is changed, so that the page is laid out only twice.
function fitHeights(boxes = [...$("lines").querySelectorAll("textarea")]) {
  for (const box of boxes) box.style.height = "auto";
  const heights = boxes.map((box) => box.scrollHeight);
  boxes.forEach((box, i) => (box.style.height = `${heights[i]}px`));
}

// ---- Documents ----

async function translateDocument(file) {
  $("document").textContent = "";
  if (file.size > settings.fileLimit) {
    throw new Error(`${file.name} is over the limit of ${settings.fileLimit / 1e6} MB.`);
  }
  const body = new FormData();
  const values = { source: $("from").value, target: $("into").value, api_key: $("key").value };
  for (const [name, value] of Object.entries({ ...values, details: true, file })) {
    body.append(name, value);
  }
  $("document").textContent = `Translating ${file.name}…`;
  try {
    const answer = await call("translate_file", { method: "POST", body });
    const href = `download_file/${answer.translatedFileUrl.split("/").pop()}`;
    const link = element("a", `Download ${file.name} in ${nameOf(values.target)}`, { href, download: "" });
    $("document").replaceChildren(link, `. ${answer.details.join(" ")} It is kept for ten minutes.`);
    link.focus();
  } catch (error) {
    $("document").textContent = `${file.name} was not translated.`;
    throw error;
  }
}

// ---- Events ----

$("source").oninput = $("key").oninput = () => {
  clearTimeout(timer);
  if (settings) timer = setTimeout(reporting(translate), settings.frontendTimeout);
};
$("from").onchange = $("into").onchange = reporting(() => {
  choose($("from").value, $("into").value);
  return translate();
});
$("swap").onclick = reporting(() => {
  if (lines.length && !$("result").classList.contains("stale")) $("source").value = translation();
  choose($("into").value, $("from").value);
  return translate();
});
$("copy").onclick = reporting(async () => {
  await navigator.clipboard.writeText(translation());
  $("status").textContent = "Copied.";
});
$("file").onchange = reporting(async () => {
  const [file] = $("file").files;
  if (file) await translateDocument(file).finally(() => ($("file").value = ""));
});
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = reporting((event) => {
  const { files } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (files.length > 1) throw new Error("Drop one document at a time.");
  return translateDocument(files[0]);
});
window.onresize = () => fitHeights();

watchServer();
