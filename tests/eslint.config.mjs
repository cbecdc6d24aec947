import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  // The recorder hands some of its functions to a browser.
  { files: ["conformance/record/**"], languageOptions: { globals: globals.browser } },
];
