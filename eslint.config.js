import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": ["error", { property: "innerHTML", message: "Build elements, so that users' text stays text." }],
    },
  },
  // The editor's logic gets no browser globals, which keeps it free of the DOM.
  { files: ["static/js/**"], ignores: ["static/js/editor/logic/**"], languageOptions: { globals: globals.browser } },
  { files: ["static/js/editor/logic/**"], languageOptions: { globals: { setTimeout: "readonly", clearTimeout: "readonly" } } },
  { files: ["tests/js/**"], languageOptions: { globals: globals.node } },
];
