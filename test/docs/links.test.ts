import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { CHECKOUT } from "../support/world.ts";
import { PAGES, tokensOf } from "./pages.ts";

/** As GitHub makes them: a repeated heading gets a number. */
function anchorsOf(page: string) {
  const slugs = tokensOf(page, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\d_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((each) => each === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

function linksOf(page: string) {
  const inHtml = tokensOf(page, "html").flatMap(({ text }) => text.match(/(?<=(src|href)=")[^"]+/g) ?? []);
  return [...[...tokensOf(page, "link"), ...tokensOf(page, "image")].map(({ href }) => href), ...inHtml]
    .filter((href) => !/^\w+:/.test(href))
    .map((href) => {
      const [path, anchor] = href.split("#");
      return { page, href, target: path ? join(dirname(page), path) : page, anchor };
    });
}

test("every relative link leads to a file, and to a heading of it", () => {
  const broken = PAGES.flatMap(linksOf).filter(
    ({ target, anchor }) => !existsSync(join(CHECKOUT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ page, href }) => `${page}: ${href}`)).toEqual([]);
});

test("the manual's index lists every page", () => {
  const listed = ["docs/README.md", ...linksOf("docs/README.md").map(({ target }) => target)];
  expect(PAGES.filter((page) => page.startsWith("docs/") && !listed.includes(page))).toEqual([]);
});
