/** Markdown as elements. Raw HTML stays text, and nothing in it makes the browser fetch anything. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { CodeBlock } from "./code.tsx";

const CHARS_MAX = 50_000;
const DEPTH_MAX = 24;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };

const decoded = (text: string): string =>
  text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (whole, name: string) => ENTITIES[name] ?? whole);

function table({ header, rows }: Tokens.Table, depth: number): VNode {
  return (
    <table>
      <thead>
        <tr>
          {header.map(({ tokens }) => (
            <th>{nodes(tokens, depth)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {row.map(({ tokens }) => (
              <td>{nodes(tokens, depth)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function node(token: MarkedToken, depth: number): ComponentChildren {
  const inner = "tokens" in token && token.tokens ? nodes(token.tokens, depth) : undefined;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{inner}</p>;
    // Not a real heading, so that a reply cannot upset the page's outline.
    case "heading":
      return <p class="heading">{inner}</p>;
    case "blockquote":
      return <blockquote>{inner}</blockquote>;
    case "strong":
      return <strong>{inner}</strong>;
    case "em":
      return <em>{inner}</em>;
    case "del":
      return <del>{inner}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(" ")[0]} />;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "list": {
      const items = token.items.map(({ tokens }) => <li>{nodes(tokens, depth)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token, depth);
    case "link":
      if (!/^https?:\/\//i.test(token.href)) return inner;
      return (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {token.text ? inner : token.href}
        </a>
      );
    case "image":
      return <span class="muted">[image{token.text && `: ${token.text}`}]</span>;
    case "escape":
      return token.text;
    case "text":
      return inner ?? decoded(token.text);
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

function nodes(tokens: Token[], depth: number): ComponentChildren {
  return tokens.map((token) => (depth < DEPTH_MAX ? node(token as MarkedToken, depth + 1) : token.raw));
}

function parse(text: string): ComponentChildren {
  try {
    if (text.length <= CHARS_MAX) return nodes(Lexer.lex(text), 0);
  } catch {
    // Nested deeply enough, it overflows the lexer's stack.
  }
  return <p class="plain">{text}</p>;
}

export function Markdown({ text }: { text: string }): VNode {
  return <div class="prose">{useMemo(() => parse(text), [text])}</div>;
}
