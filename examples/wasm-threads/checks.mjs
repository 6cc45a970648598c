// Checks the port on the calling thread, and times two loops. It throws if something is wrong, and returns a line of text.
import { start } from "./granule.mjs";

export async function check(module) {
  const refusal = await start(module, { thread: 2 }).catch(String);
  if (refusal !== "TypeError: there is no option thread") throw new Error("a misspelt option was accepted");
  const { exports, stop } = await start(module, { threads: 2 });
  exports.check_the_port();
  const millisAnItem = millisOf(exports.plain_sum, 100_000, 10) / 100_000;
  const [short, long] = [0.005, 50].map((millis) => ratio(exports, Math.round(millis / millisAnItem), Math.ceil(10 / millis)));
  exports.fill_a_workers_stack();
  expectFailure(exports.panic_on_a_worker, "has panicked");
  stop();

  const withSmallStack = await start(module, { threads: 2, stackBytes: 1 << 16 });
  expectFailure(withSmallStack.exports.fill_a_workers_stack, "stack has overflowed");
  withSmallStack.stop();
  return `the port conforms; 50 ms of work runs ${(1 / long).toFixed(2)} times as fast, and 5 µs takes ${short.toFixed(2)} times as long`;
}

function expectFailure(call, cause) {
  let failure;
  try {
    call();
  } catch (error) {
    failure = error;
  }
  if (!failure?.message.includes(cause)) throw new Error(`expected "${cause}", but got: ${failure}`);
}

function millisOf(sum, len, calls) {
  const started = performance.now();
  for (let call = 0; call < calls; call++) sum(len);
  return (performance.now() - started) / calls;
}

/** The parallel loop's time over the plain one's: the median of rounds in which they take turns. */
function ratio({ plain_sum, parallel_sum }, len, calls) {
  if (plain_sum(len) !== parallel_sum(len)) throw new Error(`the sums of ${len} items differ`);
  const ratios = Array.from({ length: 15 }, () => millisOf(parallel_sum, len, calls) / millisOf(plain_sum, len, calls));
  return ratios.sort((a, b) => a - b)[7];
}
