import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    rules: { eqeqeq: "error", "max-len": ["error", 100], "prefer-const": "error" },
  },
  { files: ["gateway/monitor/*.js"], languageOptions: { globals: globals.browser } },
];
