import { readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

/**
 * What the bundle loads in place of these modules. Each would otherwise set up much that a sidecar
 * never uses (fetch, WebSocket, zlib, OpenSSL), at several MiB per pod.
 */
const LEAN_MODULES = {
  undici: `
    export { default as Agent } from 'undici/lib/dispatcher/agent.js';
    export { default as Client } from 'undici/lib/dispatcher/client.js';
    export { default as Pool } from 'undici/lib/dispatcher/pool.js';
    export { default as buildConnector } from 'undici/lib/core/connect.js';
    import Dispatcher from 'undici/lib/dispatcher/dispatcher.js';
    import request from 'undici/lib/api/api-request.js';
    Dispatcher.prototype.request = request;`,
  'prom-client': `
    export { default as Counter } from 'prom-client/lib/counter.js';
    export { default as Gauge } from 'prom-client/lib/gauge.js';
    export { default as Histogram } from 'prom-client/lib/histogram.js';
    export { default as Registry } from 'prom-client/lib/registry.js';`,
  // An import reads every export, and one of them loads a second copy of undici.
  'node:http': `export const { createServer } = require('node:http');`,
  // undici loads without HTTP/2. Each client that may use TLS turns it off with `allowH2`.
  'node:http2': `module.exports = { constants: {} };`,
};

/** It needs the whole of node:http and undici, and is never loaded by `serve`. */
const CLUSTER_CODE = /[\\/](src[\\/]cluster|node_modules[\\/]@kubernetes)[\\/]/;

const leanModules = {
  name: 'lean-modules',
  setup(bundler) {
    const filter = new RegExp(`^(${Object.keys(LEAN_MODULES).join('|')})$`);
    bundler.onResolve({ filter }, ({ path, kind, importer }) => {
      if (path !== 'prom-client' && CLUSTER_CODE.test(importer)) return undefined;
      return kind === 'import-statement' || path === 'node:http2' ? { path, namespace: 'lean' } : undefined;
    });
    bundler.onLoad({ filter, namespace: 'lean' }, ({ path }) => ({
      contents: LEAN_MODULES[path],
      resolveDir: import.meta.dirname,
    }));
  },
};

const { metafile } = await build({
  entryPoints: { main: 'src/main.ts', caller: 'src/caller/index.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command is its own chunk, so `serve` never loads the manifest code.
  splitting: true,
  platform: 'node',
  format: 'esm',
  target: 'node26',
  // V8 keeps the source text in memory for as long as the sidecar runs.
  minifyWhitespace: true,
  minifySyntax: true,
  external: ['nacos'],
  // Its Node build reads process.env for every token, and prints them all if LOG_TOKENS is set.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  plugins: [leanModules],
  // The bundled CommonJS packages require Node's built-in modules.
  banner: {
    js: "import{createRequire as bundleRequire}from'node:module';const require=bundleRequire(import.meta.url);",
  },
  logLevel: 'warning',
  metafile: true,
});

// Chunks are named by their content, so those of earlier builds would pile up and be packed.
for (const path of readdirSync('dist').map((name) => `dist/${name}`)) {
  if (path.endsWith('.js') && !(path in metafile.outputs)) rmSync(path);
}
