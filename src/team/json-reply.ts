/** Finds the JSON in a model's final reply, whatever prose is around it. */
import { tryJson } from "../base/json.ts";
import { tail } from "../base/text.ts";

function parsed(text: string): { value: unknown } | undefined {
  const value = tryJson(text);
  return value === undefined ? undefined : { value };
}

/** The blocks that are marked as JSON, or that are unmarked and begin like it. */
function jsonBlocks(text: string): string[] {
  const blocks: string[] = [];
  let open: { language: string; lines: string[] } | undefined;
  for (const line of text.split(/\r?\n/)) {
    // A fence that opens may follow some prose.
    const language: string | undefined = (open ? /^`{3,}()$/ : /(?<!`)`{3,} ?(\w*)$/).exec(line.trim())?.[1];
    if (language === undefined) open?.lines.push(line);
    else if (!open) open = { language, lines: [] };
    else {
      const body = open.lines.join("\n");
      if (/^json/i.test(open.language) || (open.language === "" && /^\s*[[{]/.test(body))) blocks.push(body);
      open = undefined;
    }
  }
  return blocks;
}

/** Whether what follows is part of something else: a sentence, `items[0]`, or a larger value that was cut off. */
function isInside(before: string): boolean {
  const isSetApart = /(^|\n|:|```\w*)[ \t`*]*$/.test(tail(before, 200));
  return !isSetApart || /("\s*:|["\]}]\s*,|\[)$/.test(tail(before.trimEnd(), 20));
}

/** Reads backwards to the bracket that matches the last one, so that brackets and quotes in the prose do no harm. */
function endingJson(text: string): string {
  if (!/[\]}]/.test(text.at(-1) ?? "")) return "";
  let depth = 0;
  let inString = false;
  for (let at = text.length - 1; at >= 0; at--) {
    const char = text[at];
    if (char === '"') inString = !inString || text[at - 1] === "\\";
    else if (inString) continue;
    else if (char === "}" || char === "]") depth++;
    else if ((char === "{" || char === "[") && --depth === 0) return isInside(text.slice(0, at)) ? "" : text.slice(at);
  }
  return "";
}

/** A model's final reply: bare JSON, or else the last fenced JSON block, or else an object or array that ends it. */
export function readJsonReply(text: string): { value: unknown } | undefined {
  const reply = text.trim();
  // If the last block is broken, an earlier one is only a draft or an example.
  return (
    parsed(reply) ??
    parsed(jsonBlocks(reply).at(-1) ?? "") ??
    parsed(endingJson(reply.replace(/(?<!`)`{1,3}$/, "").trimEnd()))
  );
}
