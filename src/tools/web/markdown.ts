import { runInNewContext } from "node:vm";
import Turndown from "turndown";
import { codeBlock } from "../../base/text.ts";
import { webUrl } from "../../base/url.ts";

/** Turndown blocks the process, and on some pages would for minutes. Those are given as plain text. */
const CONVERSION_MS = 2000;
/** Its patterns take the square of a run of spaces' length, and the time limit cannot stop a pattern. */
const SPACE_STEPS_MAX = 1e9;
const UNREAD = "script, style, noscript, template, svg, iframe, button, select";
const BLOCK = /^(p|div|li|tr|br|h[1-6]|pre|dt|dd|section|article|blockquote|table)$/;

/** The little that is used of Turndown's DOM, whose types would otherwise have to be loaded for the whole project. */
interface Node {
  nodeName: string;
  textContent: string;
  parentNode: Node;
  previousElementSibling?: Node | null;
  children: { length: number };
  getAttribute(name: string): string | null;
  querySelector(selector: string): Node | null | undefined;
}

function rowOf(content: string, row: Node): string {
  const group = row.parentNode;
  const isFirst = !row.previousElementSibling && !/^T/.test(group.previousElementSibling?.nodeName ?? "");
  return `\n${content}|${isFirst ? `\n${"| --- ".repeat(row.children.length)}|` : ""}\n`;
}

function fenced(pre: Node): string {
  const classes = [pre, pre.querySelector("code")].map((node) => node?.getAttribute("class")).join(" ");
  const code = pre.textContent.replace(/\n$/, "");
  return `\n\n${codeBlock(code, /language-([\w+-]+)/.exec(classes)?.[1])}\n\n`;
}

function converter(base: URL): Turndown {
  const service = new Turndown({ headingStyle: "atx", bulletListMarker: "-", hr: "---" });
  // A model reads the result, and would copy the backslash in snake\_case.
  service.escape = (text) => text;
  const rule = (tags: string[], replacement: (content: string, node: Node) => string): void =>
    void service.addRule(tags.join(), { filter: (node: Node) => tags.includes(node.nodeName), replacement });
  const linked = (label: string, address: string | null): string => {
    const url = address && !address.startsWith("#") ? webUrl(address, base.href) : null;
    return label && url ? `[${label}](${url.href})` : label;
  };
  rule(["A"], (content, node) => linked(content.trim().replace(/\n+/g, " "), node.getAttribute("href")));
  rule(["IMG"], (_, node) => (node.getAttribute("alt") ? `(image: ${node.getAttribute("alt")})` : ""));
  rule(["TITLE"], (content) => `Title: ${content}\n\n`);
  rule(["PRE"], (_, node) => fenced(node));
  // A cell that holds code or a table is layout, and keeps its lines.
  rule(["TH", "TD"], (content, node) =>
    node.querySelector("pre, table")
      ? `${content}\n`
      : `| ${content.trim().replace(/\n+/g, " ").replaceAll("|", "\\|")} `,
  );
  rule(["TR"], rowOf);
  rule(["THEAD", "TBODY", "TFOOT"], (content) => content);
  return service;
}

/** A page that marks its main part is read without the menus around that. */
function essence(html: string): string {
  const lean = new HTMLRewriter()
    .on(UNREAD, { element: (element) => void element.remove() })
    .onDocument({ comments: (comment) => void comment.remove() })
    .transform(html);
  const [start, end] = [lean.search(/<main[\s>]/), lean.lastIndexOf("</main>")];
  if (start < 0 || end < start) return lean;
  return (/<title>[^<]{0,300}<\/title>/.exec(lean)?.[0] ?? "") + lean.slice(start, end);
}

function spaceSteps(html: string): number {
  let text = "";
  const collect = (chunk: HTMLRewriterTypes.Text): void => {
    text += chunk.text;
  };
  new HTMLRewriter().onDocument({ text: collect }).transform(html);
  const runs = text.replace(/&#?\w+;?/g, " ").match(/[\s\0]{2,}/g) ?? [];
  return runs.reduce((sum: number, run) => sum + run.length ** 2, 0);
}

function plainText(html: string): string {
  const entities: Record<string, string> = {
    lt: "<",
    gt: ">",
    amp: "&",
    quot: '"',
    nbsp: " ",
    "#39": "'",
    "#x27": "'",
  };
  return html
    .replace(/<[/!]?([a-z]\w{0,20})[^<>]{0,4000}>/gi, (_, tag) =>
      BLOCK.test(tag.toLowerCase()) ? "\n" : /^t[dh]$/i.test(tag) ? " " : "",
    )
    .replace(/&(lt|gt|amp|quot|nbsp|#39|#x27);/g, (entity, name) => entities[name] ?? entity)
    .split("\n")
    .filter((line) => line.trim() !== "")
    .join("\n");
}

export function markdownOf(html: string, url: URL, timeout = CONVERSION_MS): string {
  const lean = essence(html);
  if (spaceSteps(lean) > SPACE_STEPS_MAX) return plainText(lean);
  const convert = (): string => converter(url).turndown(lean);
  try {
    // The one way to put a time limit on code that never yields.
    return runInNewContext("convert()", { convert }, { timeout });
  } catch {
    return plainText(lean);
  }
}
