// Talking to the server: requests, the key, and whether it is there.

import { $, assign } from "./dom.js";
import { emit } from "./events.js";
import { ofTab } from "./storage.js";

const HEARTBEAT_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 10000;

// What /frontend/settings gives, with the languages' `names` by their codes.
export const settings = {};

// A request that failed. Its status is 0 if no answer came.
export class Failure extends Error {
  constructor(status, cause) {
    // A proxy answers in a missing server's place, with no cause of ours.
    const isGone = !cause && (status === 0 || status >= 502);
    super(cause ?? (isGone ? "The server is not answering." : `It was refused (status ${status}).`));
    this.isWrongKey = status === 403 && this.message.includes("API key");
    // Would the same request succeed later?
    this.isPassing = isGone || status === 429 || status >= 500 || this.isWrongKey;
    if (isGone) $("gone").hidden = false;
    if (this.isWrongKey) showKey(false);
  }
}

async function call(path, options, read = "json") {
  let response, cause;
  try {
    response = await fetch(path, options);
    if (response.ok) return await response[read]();
    cause = (await response.json()).error;
  } catch {
    options?.signal?.throwIfAborted();
  }
  throw new Failure(response && !response.ok ? response.status : 0, cause);
}

export function post(path, values, { signal, read } = {}) {
  const body = JSON.stringify({ ...values, api_key: $("key").value });
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body, signal }, read);
}

// Sends a form whose answer is JSON Lines, and gives the last. `report` hears of the bytes that are
// sent, and of each line. Only XMLHttpRequest tells how far an upload has come.
export function upload(path, fields, report, signal) {
  const [request, form] = [new XMLHttpRequest(), new FormData()];
  for (const field of Object.entries({ ...fields, api_key: $("key").value })) form.append(...field);
  function lastLine(text) {
    try {
      return JSON.parse(text.trimEnd().split("\n").at(-1));
    } catch {
      return {}; // It is not whole yet, or is a proxy's page.
    }
  }
  return new Promise((resolve, reject) => {
    signal.onabort = () => request.abort();
    request.upload.onprogress = ({ loaded, total }) => report({ done: loaded, total, isSending: true });
    request.onprogress = () => report(lastLine(request.responseText));
    request.onloadend = () => {
      const last = lastLine(request.responseText);
      if (signal.aborted) reject(signal.reason);
      else if (request.status !== 200) reject(new Failure(request.status, last.error));
      else if (last.id || last.error) resolve(last);
      else reject(new Failure(0));
    };
    request.open("POST", path);
    request.send(form);
  });
}

function showKey(isRight) {
  const wrong = $("key").value.trim() ? "That is not its key." : "Type it to begin.";
  const className = isRight ? "quiet" : "failure";
  assign($("key-note"), { textContent: isRight ? "The key is right." : wrong, className });
  $("key").setAttribute("aria-invalid", !isRight);
  $("key-row").hidden = false;
}

let keyCheck;

async function checkKey() {
  ofTab.set("key", $("key").value);
  keyCheck?.abort();
  keyCheck = new AbortController();
  try {
    await post("languages", {}, { signal: keyCheck.signal });
  } catch {
    return; // The failure has shown itself.
  }
  showKey(true);
  emit("up");
}

// Any answer will do but a proxy's: a server that cannot read its model says so at each line.
async function beat() {
  const response = await fetch("health", { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  await response.json();
  if ($("gone").hidden && settings.models) return false;
  const [languages, given] = await Promise.all([call("languages"), call("frontend/settings")]);
  const names = Object.fromEntries(languages.map(({ code, name }) => [code, name]));
  Object.assign(settings, given, { names });
  return true;
}

// Calls `connected` when the server first answers, and again whenever it has been away.
export async function watchServer(connected) {
  const isNew = await beat().catch(() => null);
  $("gone").hidden = isNew !== null;
  setTimeout(watchServer, HEARTBEAT_MILLISECONDS, connected);
  if (isNew) {
    $("key-row").hidden = !settings.keyRequired;
    if (settings.keyRequired) checkKey();
    connected();
  }
  if (isNew !== null) emit("up");
}

$("key").value = ofTab.get("key") ?? "";
$("key").oninput = checkKey;
