import { defineConfig } from "vite";

export default defineConfig({
  // A proxy may serve the gateway under any path.
  base: "./",
  build: {
    target: ["chrome123", "firefox135", "safari18.4"],
    modulePreload: false,
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      // The names have no hash, so a page from one gateway finds its files on any other during an upgrade.
      output: { entryFileNames: "console.js", assetFileNames: "console[extname]" },
      // Libraries say "use client", which means nothing where no server renders.
      checks: { moduleLevelDirective: false },
    },
  },
});
