// Compiles each MDX file that is named, and prints all of its tree but the prose, or else null.
// It is run in a folder that has the packages below.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const find = createRequire(`${process.cwd()}/`).resolve;
const { compile } = await import(find("@mdx-js/mdx"));
const names = ["remark-directive", "remark-frontmatter", "remark-gfm", "remark-math"];
const plugins = await Promise.all(names.map(async (name) => (await import(find(name))).default));
const PROSE = ["alt", "title", "label", "placeholder", "summary", "aria-label", "id"];
const TAGS = { strong: "strong", em: "emphasis", s: "delete" };

function shapes(node) {
  const inner = (node.children ?? []).flatMap(shapes);
  const attributes = (node.attributes?.length ? node.attributes : []).filter((x) => !PROSE.includes(x.name));
  // Emphasis may be written as tags, a heading may gain an anchor, and `a:b` reads as a directive.
  const isAnchor = node.name === "a" && !attributes.length && !inner.length;
  if (["text", "yaml", "textDirective"].includes(node.type) || isAnchor) return inner;
  if (node.name in TAGS) return [TAGS[node.name], ...inner];
  const values = attributes.map((x) => `${x.name}=${x.value?.value ?? x.value}`);
  const code = node.value?.replace(/\s+/g, " ");
  return [[node.type, node.name, node.url, code, ...values].filter(Boolean).join(" "), ...inner];
}

for (const path of process.argv.slice(2)) {
  let found;
  const note = () => (tree) => void (found = shapes(tree).sort());
  const source = readFileSync(path, "utf-8").replace(/ ?\{#[\w-]+\}$/gm, ""); // As Docusaurus does.
  await compile(source, { remarkPlugins: [...plugins, note] }).catch(() => (found = null));
  console.log(JSON.stringify(found));
}
