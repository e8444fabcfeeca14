// The server's translations of the text's lines. Only those that are new or outdated are asked for.

import { idOf } from "./edits.js";
import { post } from "./server.js";

// The server answers a request of up to 2,000 characters without waiting for longer ones.
const BATCH_CHARACTERS = 1900;
const MOST_UNUSED = 2000;

// For each direction and line: { passages, round }. One of an earlier round is shown, but outdated.
const known = new Map();
let round = 0;
let request;

const keyOf = ({ from, into }, line) => `${from} ${into} ${line}`;
const isCurrent = (direction, line) => known.get(keyOf(direction, line))?.round === round;

export const outdate = () => round++;
export const cancel = () => request?.abort();
export const areCurrent = (direction, lines) =>
  lines.every((line) => !line.trim() || isCurrent(direction, line));

// A line's sentences. Until it has been translated it is one passage, with no origin.
export function passagesOf(direction, line) {
  if (!line.trim()) return [];
  return known.get(keyOf(direction, line))?.passages ?? [untranslated(direction, line)];
}

function untranslated({ from, into }, source, error) {
  return { id: idOf(from, into, source), from, into, source, text: "", after: "", error };
}

// New lines come before outdated ones, and then those nearest to the line `around`.
function* batches(direction, lines, around) {
  const rank = (line, at) =>
    Math.abs(at - around) + (known.has(keyOf(direction, line)) ? lines.length : 0);
  const wanted = lines
    .flatMap((line, at) => (line.trim() && !isCurrent(direction, line) ? [[rank(line, at), line]] : []))
    .sort(([a], [b]) => a - b);
  let [batch, size] = [[], 0];
  for (const line of new Set(wanted.map(([, line]) => line))) {
    if (batch.length && size + line.length >= BATCH_CHARACTERS) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(line);
    size += line.length + 1;
  }
  if (batch.length) yield batch;
}

function store(direction, line, sentences, from) {
  const old = passagesOf(direction, line);
  const passages = sentences.map((sentence) => {
    const id = idOf(from, direction.into, sentence.source);
    const before = old.find((x) => x.id === id && x.origin);
    const isRelearned = before && (before.text !== sentence.text || before.isRelearned);
    return { ...sentence, id, from, into: direction.into, isRelearned };
  });
  known.set(keyOf(direction, line), { passages, round });
}

function forgetUnused(direction, lines) {
  if (known.size < lines.length + MOST_UNUSED) return;
  const used = new Set(lines.map((line) => keyOf(direction, line)));
  for (const key of known.keys()) if (!used.has(key)) known.delete(key);
}

// Cancels what was asked before. `arrived` is called after each batch. Throws if a failure may pass.
export async function translate(direction, lines, around, arrived) {
  cancel();
  const { signal } = (request = new AbortController());
  const asked = { source: direction.from, target: direction.into, sentences: true };
  forgetUnused(direction, lines);
  for (const q of batches(direction, lines, around)) {
    try {
      const answer = await post("translate", { ...asked, q }, { signal });
      signal.throwIfAborted();
      q.forEach((line, i) =>
        store(direction, line, answer.sentences[i], answer.detectedLanguage?.[i].language ?? asked.source),
      );
    } catch (error) {
      if (signal.aborted || error.isPassing) throw error;
      for (const line of q) {
        const passages = [untranslated(direction, line, error.message)];
        known.set(keyOf(direction, line), { passages, round });
      }
    }
    arrived();
  }
}
