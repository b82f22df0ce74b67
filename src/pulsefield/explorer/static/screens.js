// The pictures of a run. `pulses` in network.py describes the message.
import { $ } from "./dom.js";

const rgba = (...bytes) => new Uint32Array(Uint8Array.from(bytes).buffer)[0];
const GREYS = Uint32Array.from({ length: 256 }, (_, level) => rgba(level, level, level, 255));
// A silent neuron shows its stimulus faintly, so that the pulses can be placed in the picture.
const SILENT = GREYS.map((_, level) => rgba(9 + level * 0.17, 12 + level * 0.19, 20 + level * 0.25, 255));
const PULSE = rgba(255, 196, 92, 255);
const NEVER = rgba(122, 132, 148, 255);

export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const run = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const [start, size] = [4 + length, run.width * run.height];
  run.first = new Uint16Array(buffer, start, size);
  run.count = new Uint16Array(buffer, start + 2 * size, size);
  run.grey = new Uint8Array(buffer, start + 4 * size, size);
  run.bits = new Uint8Array(buffer, start + 5 * size);
  return run;
}

function paint(canvas, { width, height }, fill) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const image = new ImageData(width, height);
  fill(new Uint32Array(image.data.buffer));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function paintLevels(name, run, table, scale) {
  const values = run[name];
  paint($(name).firstChild, run, (pixels) => {
    for (let at = 0; at < pixels.length; at++) pixels[at] = table[values[at]];
  });
  paint($(`${name}-scale`), { width: 256, height: 1 }, (pixels) => pixels.set(scale));
}

export function paintMaps(run, colours) {
  paintLevels("grey", run, GREYS, GREYS);
  for (const [name, least] of [["first", 1], ["count", 0]]) {
    const values = run[name];
    let most = least;
    for (let at = 0; at < values.length; at++) if (values[at] > most) most = values[at];
    const scale = new Uint32Array(Uint8Array.from(colours[name]).buffer);
    const table = Uint32Array.from({ length: most + 1 }, (_, value) =>
      value < least ? NEVER : scale[Math.round((255 * (value - least)) / (most - least || 1))],
    );
    paintLevels(name, run, table, scale);
    $(`${name}-scale`).previousElementSibling.textContent = least;
    $(`${name}-scale`).nextElementSibling.textContent = most;
  }
  $("never").hidden = !run.first.includes(0);
}

export function paintPulses(run, step) {
  const { width, height, bits, grey } = run;
  const rowBytes = Math.ceil(width / 8);
  paint($("pulses").firstChild, run, (pixels) => {
    for (let row = 0, at = 0; row < height; row++) {
      const start = ((step - 1) * height + row) * rowBytes;
      for (let column = 0; column < width; column++, at++) {
        pixels[at] = (bits[start + (column >> 3)] >> (column & 7)) & 1 ? PULSE : SILENT[grey[at]];
      }
    }
  });
}
