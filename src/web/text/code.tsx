import type { VNode } from "preact";
import { highlight, type Run } from "./highlight.ts";
import { unhidden } from "./words.ts";

export function Coloured({ runs }: { runs: Run[] }): VNode {
  return (
    <>
      {runs.map(({ text, scope }) => (scope ? <span class={`code-${scope}`}>{unhidden(text)}</span> : unhidden(text)))}
    </>
  );
}

export function CodeBlock({ code, language }: { code: string; language?: string }): VNode {
  return (
    <pre class="code">
      {highlight(code, language).map((runs, index) => (
        <>
          {index > 0 && "\n"}
          <Coloured runs={runs} />
        </>
      ))}
    </pre>
  );
}
