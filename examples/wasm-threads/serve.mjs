// Serves the page on this machine, with the two headers without which a browser allows no shared memory.
// Usage: node serve.mjs [enhance.wasm]
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const TYPES = { html: "text/html", mjs: "text/javascript", wasm: "application/wasm" };
const HEADERS = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

/** Returns the server and its address. The server has an event `report` for each text that a page posts. */
export async function serve(wasm = new URL("target/wasm32-unknown-unknown/release/enhance.wasm", import.meta.url)) {
  const server = createServer(async (request, response) => {
    if (request.method === "POST") server.emit("report", Buffer.concat(await request.toArray()).toString());
    const [, name = "index", type = "html"] = request.url.match(/^\/(\w+)\.(html|mjs|wasm)$/) ?? [];
    const body = await readFile(type === "wasm" ? wasm : new URL(`${name}.${type}`, import.meta.url)).catch(() => null);
    response.writeHead(body ? 200 : 404, { ...HEADERS, "Content-Type": TYPES[type] }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return [server, `http://127.0.0.1:${server.address().port}/`];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(`Open ${(await serve(process.argv[2]))[1]}`);
