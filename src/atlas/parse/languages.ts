import type { Language } from "../outline.ts";

const extensions: Record<Language, string> = {
  typescript: "ts mts cts",
  tsx: "tsx",
  javascript: "js jsx mjs cjs",
  python: "py pyi pyw",
  go: "go",
  rust: "rs",
  java: "java",
  c: "c h",
  cpp: "cc cpp cxx c++ hh hpp hxx h++ ipp tpp inl cu cuh",
};

const byExtension = new Map(
  Object.entries(extensions).flatMap(([language, list]) => list.split(" ").map((one) => [one, language as Language])),
);

export function languageOf(path: string): Language | undefined {
  const dot = path.lastIndexOf(".");
  return dot < 0 ? undefined : byExtension.get(path.slice(dot + 1));
}
