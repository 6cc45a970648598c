// Enhances a picture on the page's main thread, and shows both times.
import { start } from "./granule.mjs";

/** A larger picture is scaled down to this many pixels each way. */
const SIDE = 1200;
const [before, after, times, file] = ["before", "after", "times", "file"].map((id) => document.getElementById(id));

/** Shows why `action` failed, if it does. */
const showingErrors = (action) => action().catch((error) => (times.textContent = error.message));

await showingErrors(async () => {
  const { exports, memory, threads } = await start(await WebAssembly.compileStreaming(fetch("enhance.wasm")));
  const [from, to] = [0, 1].map(() => exports.new_picture(SIDE * SIDE));

  function enhance() {
    const { width, height } = before;
    const pixelsAt = (address) => new Uint8ClampedArray(memory.buffer, address, 4 * width * height);
    pixelsAt(from).set(before.getContext("2d").getImageData(0, 0, width, height).data);
    const run = (isParallel) => {
      const started = performance.now();
      exports.enhance(from, to, width, height, isParallel);
      return performance.now() - started;
    };
    // The browser optimises the code during the first runs, so the best of three counts.
    const [plain, parallel] = [false, true].map((isParallel) => Math.min(run(isParallel), run(isParallel), run(isParallel)));
    // A canvas takes no shared memory, so the pixels are copied.
    Object.assign(after, { width, height }).getContext("2d").putImageData(new ImageData(pixelsAt(to).slice(), width), 0, 0);
    times.textContent =
      `Plain loops: ${plain.toFixed(0)} ms. Granule on ${threads} threads: ${parallel.toFixed(0)} ms, ` +
      `${(plain / parallel).toFixed(1)} times as fast.`;
  }

  drawDusk();
  enhance();
  file.onchange = () =>
    showingErrors(async () => {
      if (file.files.length === 0) return;
      const picture = await createImageBitmap(file.files[0]);
      const scale = Math.min(1, SIDE / Math.max(picture.width, picture.height));
      const [width, height] = [picture.width, picture.height].map((side) => Math.max(1, Math.floor(side * scale)));
      Object.assign(before, { width, height }).getContext("2d").drawImage(picture, 0, 0, width, height);
      enhance();
    });
});

/** Draws wooded hills at dusk, too dark to make out. */
function drawDusk() {
  const [width, height] = [960, 640];
  const canvas = Object.assign(before, { width, height }).getContext("2d");
  const sky = canvas.createLinearGradient(0, 0, 0, height / 2);
  ["#141c38", "#3a2c40", "#74452f"].forEach((colour, stop) => sky.addColorStop(stop / 2, colour));
  canvas.fillStyle = sky;
  canvas.fillRect(0, 0, width, height);
  canvas.fillStyle = "#b08a55";
  canvas.arc(680, 250, 46, 0, 2 * Math.PI);
  canvas.fill();
  for (let hill = 0; hill < 9; hill++) {
    for (let tree = 0, size = 14 + 7 * hill; (tree * size) / 4 < width + size; tree++) {
      const [x, chance] = [(tree * size) / 4, Math.abs(Math.sin(tree * 91.7 + hill * 13.3))];
      const y = 270 + 34 * hill + 30 * Math.sin(x / 150 + 2 * hill) - (chance * size) / 2;
      canvas.fillStyle = `hsl(${230 - 14 * hill} 30% ${14 - hill + 2 * chance}%)`;
      canvas.fill(new Path2D(`M ${x} ${y} l ${size / 3} ${size} V ${height} h ${(-2 * size) / 3} V ${y + size} z`));
    }
  }
}
