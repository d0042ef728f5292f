// It is run from the repository's root, and covers all its TypeScript and JavaScript.
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const browserScripts = ["handlers/**/*.js"];

export default defineConfig(
  globalIgnores(["bin", "**/dist", "**/.venv", "**/*.gen.ts"]),
  js.configs.recommended,
  { files: browserScripts, languageOptions: { globals: globals.browser } },
  { ignores: browserScripts, languageOptions: { globals: globals.node } },
  { files: ["**/*.ts", "**/*.mts"], extends: [typescript.configs.recommended] },
  {
    files: ["clients/typescript/src/**"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
);
