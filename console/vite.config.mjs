import { defineConfig } from "vite";

export default defineConfig({
  base: "/console/",
  // The content security policy allows no data: address, so nothing is inlined.
  build: { outDir: "../dist/console", emptyOutDir: true, assetsInlineLimit: 0, modulePreload: false },
});
