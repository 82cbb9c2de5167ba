import { Markdown, type MarkdownTheme, setCapabilities } from "@earendil-works/pi-tui";
import { highlight } from "./highlight.ts";
import { blue, bold, cyan, dim, italic, plain, safe, struck, underline, wrap } from "./style.ts";

/** The parser's time grows faster than its input. */
const PARSED_CHARS_MAX = 30_000;
const FENCE = /^\s*(`{3,}|~{3,})/;
/** Stands where a fence would be drawn. Text cannot hold it, once it is safe. */
const NO_FENCE = "\x1b[10m";

const THEME: MarkdownTheme = {
  heading: bold,
  link: underline,
  linkUrl: dim,
  code: cyan,
  codeBlock: plain,
  codeBlockBorder: () => NO_FENCE,
  quote: italic,
  quoteBorder: dim,
  hr: dim,
  listBullet: blue,
  bold,
  italic,
  strikethrough: struck,
  underline,
  highlightCode: highlight,
};

export function renderMarkdown(text: string, width: number): string[] {
  if (text.length > PARSED_CHARS_MAX) return wrap(safe(text), width);
  // A link's address is shown, and never hidden behind words that the model chose.
  setCapabilities({ images: null, trueColor: false, hyperlinks: false });
  const options = { preserveOrderedListMarkers: true, renderLatex: false };
  return new Markdown(safe(text), 0, 0, THEME, undefined, options)
    .render(width)
    .filter((line) => line.trim() !== NO_FENCE)
    .map((line) => line.replace(NO_FENCE, "").trimEnd());
}

/** How much of a text that is still arriving is whole blocks, and the fence that the rest is inside, if any. */
export function wholeBlocks(text: string): { length: number; openFence?: string } {
  let fence: { marks: string; line: string } | undefined;
  let length = 0;
  let offset = 0;
  let isAfterBlank = false;
  for (const line of text.split("\n")) {
    // An indented line may still belong to the list item above.
    if (!fence && isAfterBlank && /^\S/.test(line)) length = offset;
    const marks = FENCE.exec(line)?.[1];
    if (marks && !fence) fence = { marks, line };
    else if (fence && marks?.startsWith(fence.marks) && line.trim() === marks) fence = undefined;
    isAfterBlank = line.trim() === "";
    offset += line.length + 1;
  }
  return { length, openFence: fence?.line };
}
