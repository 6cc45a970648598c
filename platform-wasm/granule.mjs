// Loads a WebAssembly module that links `granule-platform-wasm`, and starts its workers. It runs on a page's main thread, in a
// web worker and in Node.js, and is also each worker's own script. Licensed under MIT or Apache-2.0.

const node = globalThis.process?.versions?.node && {
  ...(await import("node:worker_threads")),
  ...(await import("node:os")),
};
const EXPORTS = ["granule_start", "__stack_pointer", "__wasm_init_tls", "__tls_size", "__tls_align"];
const WORKER_NAME = "granule worker";
/** A thread that waits for a loop looks this often whether a worker has failed. */
const CHECK_MILLIS = 100;
/** WebAssembly has no guard pages. So a canary lies below each worker's stack, and below that room for a small overflow. */
const CANARY = { words: 16, value: 0x2a5c_a5c3 };
const SPARE_STACK_BYTES = 1 << 16;

/**
 * Starts `module`, which is a `WebAssembly.Module`. The result has its `exports` and `memory`, the number of `threads`, and `stop()`.
 *
 * - `threads`: how many take part in a loop, this one included. The default is one for each CPU.
 * - `stackBytes`: the size of each worker's stack, by default 1 MiB.
 * - `memory`: the `initial` and `maximum` pages of 64 KiB. They must lie within those that the module was linked for.
 * - `imports`: the URL of a JavaScript module, whose default export takes the memory and returns the program's own imports.
 *   Each thread loads it.
 *
 * A panic on any thread, or a stack overflow that is detected, makes the running call throw. The instance is then of no further use.
 */
export async function start(module, options = {}) {
  if (!node && !globalThis.crossOriginIsolated) {
    throw new Error("threads need the headers Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp");
  }
  const unknown = Object.keys(options).find((name) => !["threads", "stackBytes", "memory", "imports"].includes(name));
  if (unknown) throw new TypeError(`there is no option ${unknown}`);
  const { threads = node ? node.availableParallelism() : navigator.hardwareConcurrency, stackBytes = 1 << 20 } = options;
  if (!Number.isInteger(threads) || threads < 1 || threads > 4096) throw new RangeError("there are 1 to 4096 threads");
  if (!Number.isInteger(stackBytes) || stackBytes < 1 << 16 || stackBytes > 1 << 30) throw new RangeError("a stack has 64 KiB to 1 GiB");
  const exported = WebAssembly.Module.exports(module).map(({ name }) => name);
  const missing = EXPORTS.find((name) => !exported.includes(name));
  if (missing) throw new TypeError(`the module does not export ${missing}: see Granule's docs/wasm.md for how to link it`);
  const shared = {
    module,
    memory: new WebAssembly.Memory({ initial: 64, maximum: 16384, ...options.memory, shared: true }),
    imports: options.imports?.toString(),
    hasFailed: new Int32Array(new SharedArrayBuffer(4)),
    origin: performance.timeOrigin,
    ticksPerMilli: ticksPerMilli(),
  };
  const exports = await instantiate(shared, false);
  const allocate = (bytes, align) => exports.granule_allocate(bytes, align) >>> 0 || outOfMemory();
  if (!exports.granule_start(threads, 1000 * shared.ticksPerMilli)) outOfMemory();

  const [workers, canaries] = [[], []];
  const stop = () => {
    Atomics.store(shared.hasFailed, 0, 1);
    workers.forEach((worker) => worker.terminate());
  };
  try {
    const starts = Array.from({ length: threads - 1 }, (_, before) => {
      const stackStart = allocate(SPARE_STACK_BYTES + stackBytes, 16) + SPARE_STACK_BYTES;
      canaries.push(new Int32Array(shared.memory.buffer, stackStart - 4 * CANARY.words, CANARY.words).fill(CANARY.value));
      const stackEnd = stackStart + (stackBytes & ~15);
      const threadLocals = allocate(exports.__tls_size.value, exports.__tls_align.value);
      return spawn(workers, { ...shared, index: before + 1, stackEnd, threadLocals });
    });
    await Promise.all(starts);
  } catch (error) {
    stop();
    throw error;
  }
  const checked = Object.entries(exports).map(([name, item]) => [name, typeof item === "function" ? checking(canaries, item) : item]);
  return { exports: Object.fromEntries(checked), memory: shared.memory, threads, stop };
}

/** Wraps an exported function, so that it gives no result once a worker's stack has overflowed. */
function checking(canaries, exported) {
  return (...values) => {
    try {
      return exported(...values);
    } finally {
      if (!canaries.every(isIntact)) throw new RangeError("a worker's stack has overflowed: raise stackBytes");
    }
  };
}

/** Every call pays for this, and an iterator over the words would take several times as long. */
function isIntact(canary) {
  for (let word = 0; word < CANARY.words; word++) if (canary[word] !== CANARY.value) return false;
  return true;
}

function outOfMemory() {
  throw new RangeError("the module's memory is too small for its threads");
}

/** Browsers round the clock, to between 5 µs and 1 ms, and the scheduler must know by how much. */
function ticksPerMilli() {
  let least = Infinity;
  for (let steps = 0, last = performance.now(); steps < 8; ) {
    const now = performance.now();
    if (now > last) [least, last, steps] = [Math.min(least, now - last), now, steps + 1];
  }
  return 1 / least;
}

async function instantiate({ module, memory, imports, hasFailed, origin, ticksPerMilli }, isWorker) {
  let words = new Int32Array(memory.buffer);
  const covering = (address) => (address >>> 2 < words.length ? words : (words = new Int32Array(memory.buffer)));
  // A page's main thread may not block, so it spins.
  const mayBlock = !globalThis.document;
  const offset = performance.timeOrigin - origin;
  const granule = {
    now: () => Math.round((performance.now() + offset) * ticksPerMilli),
    notify: (address) => void Atomics.notify(covering(address), address >>> 2),
    wait(address, millis) {
      if (!isWorker && Atomics.load(hasFailed, 0)) throw new Error("a worker of Granule's has panicked or been stopped");
      if (mayBlock) Atomics.wait(covering(address), address >>> 2, 0, isWorker ? millis : Math.min(millis, CHECK_MILLIS));
    },
  };
  const own = imports ? (await import(imports)).default(memory) : {};
  return (await WebAssembly.instantiate(module, { ...own, env: { ...own.env, memory }, granule })).exports;
}

/** Starts a worker, and resolves once that is about to work. A browser starts none while its creator is busy. */
function spawn(workers, settings) {
  return new Promise((resolve, reject) => {
    const settle = (error) => (error ? reject(new Error(`a worker could not start: ${error}`)) : resolve());
    if (node) {
      const worker = new node.Worker(new URL(import.meta.url), { workerData: { [WORKER_NAME]: settings } });
      // An idle worker must not keep the process alive.
      workers.push(worker.once("error", settle).once("message", (error) => (worker.unref(), settle(error))));
    } else {
      const worker = new Worker(import.meta.url, { type: "module", name: WORKER_NAME });
      worker.onerror = (event) => settle(event.message ?? "its script did not load");
      worker.onmessage = (event) => settle(event.data);
      worker.postMessage(settings);
      workers.push(worker);
    }
  });
}

async function work(settings, reply) {
  try {
    const exports = await instantiate(settings, true);
    exports.__stack_pointer.value = settings.stackEnd;
    exports.__wasm_init_tls(settings.threadLocals);
    reply(null);
    exports.granule_work(settings.index);
  } catch (error) {
    console.error(error);
    Atomics.store(settings.hasFailed, 0, 1);
    reply(String(error));
  }
}

if (node?.workerData?.[WORKER_NAME]) {
  await work(node.workerData[WORKER_NAME], (error) => node.parentPort.postMessage(error));
} else if (globalThis.name === WORKER_NAME) {
  globalThis.onmessage = (event) => work(event.data, (error) => postMessage(error));
}
