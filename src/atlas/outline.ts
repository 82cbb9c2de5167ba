/** What parsing one file yields. It depends only on the content and the language, so it is kept by blob id. */

export type Language = "typescript" | "tsx" | "javascript" | "python" | "go" | "rust" | "java" | "c" | "cpp";

export interface Definition {
  name: string;
  /** A `type` is any class, struct, interface, trait, enum or alias. A `declaration` is a prototype with no body. */
  kind: "function" | "method" | "type" | "variable" | "macro" | "module" | "declaration" | "test";
  /** The class, receiver, impl or namespace that it belongs to. */
  owner?: string;
  /** Lines, from 1 and inclusive. They take in its decorators and the comment directly above it. */
  start: number;
  end: number;
  /** The line that has its name. */
  line: number;
  /** Its heading on one line, at most 200 characters. */
  signature: string;
}

export interface Import {
  /** As written: ./a.js, ..pkg.mod, crate::a::b, java.util.List, linux/fs.h. */
  from: string;
  /** The names taken from it, where one may itself be a file, as in Python and Rust. */
  names?: string[];
}

export interface Outline {
  /** In order of `start`, an owner before its members. Nothing local to a function. */
  definitions: Definition[];
  imports: Import[];
  /** Comments and the literal parts of strings, as ascending offsets into the text: start, end, start, end. Any other identifier is a reference. */
  prose: number[];
}
