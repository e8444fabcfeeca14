// Making and changing elements. What a user or a model wrote is set as text, and never as HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick) => element("button", { type: "button", onclick }, text);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Setting a property to what it is would still cost a layout, and a screen reader would speak.
export function assign(node, properties) {
  for (const name in properties) {
    if (node[name] !== properties[name]) node[name] = properties[name];
  }
}

// Shows a text, or hides the element if there is none.
export const say = (node, text) => assign(node, { textContent: text || "", hidden: !text });

// Like replaceChildren, but what is in place is not moved, since that would take its focus away.
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

// A page at plain HTTP has no clipboard API, but may still copy when the user has asked.
export async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!isCopied) throw new Error("The browser did not allow it. Press Copy again.");
}
