// Waveforms from the server's peaks: one byte from 0 to 127 for each 1/105 s.

const PER_SECOND = 105;
const FULL_SCALE = 127;

/** The peaks, or null if they cannot be had: a page is still of use without its waveform. */
export async function loadPeaks(url) {
  if (!url) return null;
  try {
    const response = await fetch(url);
    return response.ok ? new Int8Array(await response.arrayBuffer()) : null;
  } catch {
    return null;
  }
}

/** Draws `start` to `end` seconds into a box: the loudest peak of each column faintly, over it their mean. */
export function drawWaveform(context, peaks, { start, end, width, height, top = 0, colour }) {
  const step = ((end - start) * PER_SECOND) / width;
  const middle = top + height / 2;
  const [loudest, usual] = [[], []];
  // Columns keep to one grid, so that the picture does not shimmer as it scrolls.
  const origin = Math.round((start * PER_SECOND) / step);
  for (let x = 0; x < width; x++) {
    const first = Math.floor((origin + x) * step);
    const last = Math.min(Math.max(first + 1, Math.floor((origin + x + 1) * step)), peaks.length);
    if (first >= last) break;
    let [most, sum] = [0, 0];
    for (let i = first; i < last; i++) {
      sum += peaks[i];
      if (peaks[i] > most) most = peaks[i];
    }
    loudest.push(most);
    usual.push(sum / (last - first));
  }
  // A rectangle each: one path of a thousand columns takes several frames to fill without a GPU.
  const column = (peak, x) => {
    const half = Math.max(0.5, (peak / FULL_SCALE) * (height / 2));
    context.fillRect(x, middle - half, 1, 2 * half);
  };
  context.save();
  context.fillStyle = colour;
  context.globalAlpha = 0.4;
  loudest.forEach(column);
  context.globalAlpha = 0.9;
  usual.forEach(column);
  context.restore();
}
