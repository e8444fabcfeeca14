// How the page's parts hear of each other.
//
//   connected   the server answered for the first time, or after it was away
//   up          the server answered a heartbeat, or took the key: what has failed can be tried again
//   direction   the languages were chosen
//   view        another view is shown
//   edit        an edit was made, changed or dropped, with its id
//   learned     a correction was stored or taken back, with it

const target = new EventTarget();

export const emit = (name, detail) => target.dispatchEvent(new CustomEvent(name, { detail }));

export function on(name, listener) {
  target.addEventListener(name, (event) => listener(event.detail));
}
