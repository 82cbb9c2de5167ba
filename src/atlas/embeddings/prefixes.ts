export interface Prefixes {
  query: string;
  code: string;
}

const FAMILIES: [RegExp, Prefixes][] = [
  [/\be5-(small|base|large)/i, { query: "query: ", code: "passage: " }],
  [/nomic-embed-text/i, { query: "search_query: ", code: "search_document: " }],
  [/arctic-embed-?(\w+-v)?2/i, { query: "query: ", code: "" }],
  [
    /\bbge-\w+-en|arctic-embed|mxbai-embed-large/i,
    { query: "Represent this sentence for searching relevant passages: ", code: "" },
  ],
];

/** Some models were trained with words in front of each text. Their files do not say so; only their names tell. */
export function prefixesFor(name: string): Prefixes {
  return FAMILIES.find(([pattern]) => pattern.test(name))?.[1] ?? { query: "", code: "" };
}
