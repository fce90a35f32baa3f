import { defineConfig } from 'vite';

export default defineConfig({
  // Every address in the build is relative, so that it can be served from any path.
  base: './',
  server: {
    host: '127.0.0.1',
    // These isolate the page from other origins. Only then does a browser let the CPU back end's threads share memory.
    headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' },
  },
  // Vite does not look into workers for dependencies, and would reload the page on meeting one late.
  optimizeDeps: { entries: ['index.html', '**/worker.ts'] },
  worker: { format: 'es' },
  build: { outDir: '../build/demo', emptyOutDir: true },
});
