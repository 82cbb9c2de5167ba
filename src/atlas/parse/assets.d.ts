declare module "*.wasm" {
  const path: string;
  export default path;
}

declare module "@vscode/tree-sitter-wasm/wasm/tree-sitter.js" {
  const source: string;
  export default source;
}
