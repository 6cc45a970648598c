// Runs the checks in Node.js and in headless Chromium, each from a main thread and from a worker.
// Usage: node run_checks.mjs enhance.wasm
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";
import { check } from "./checks.mjs";
import { serve } from "./serve.mjs";

async function inChromium(wasm) {
  const [server, address] = await serve(wasm);
  const profile = await mkdtemp(join(tmpdir(), "granule-chromium-"));
  // Chromium's sandbox refuses to run as root, as it is in a container.
  const flags = ["--headless", "--no-sandbox", "--disable-background-networking", `--user-data-dir=${profile}`];
  const browser = spawn("chromium", [...flags, `${address}checks.html`], { stdio: "ignore" });
  const ended = once(browser, "exit");
  const [report] = await Promise.race([once(server, "report"), ended.then(() => ["FAILED: Chromium has ended"])]);
  browser.kill();
  await ended;
  server.close().closeAllConnections();
  await rm(profile, { recursive: true, maxRetries: 10 });
  return report;
}

if (isMainThread) {
  const module = await WebAssembly.compile(await readFile(process.argv[2]));
  console.log("Node.js, which also prints the trace of each planted panic");
  console.log(`main thread: ${await check(module)}`);
  console.log(`worker: ${await once(new Worker(new URL(import.meta.url), { workerData: module }), "message")}`);
  const report = await inChromium(process.argv[2]);
  console.log(`Chromium\n${report}`);
  process.exitCode = Number(report.includes("FAILED"));
} else {
  parentPort.postMessage(await check(workerData));
}
