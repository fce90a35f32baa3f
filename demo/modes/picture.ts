/** Pictures of a mode: flat from above, and as a surface in motion. */
import { along, type Color } from '#built/cli/pictures/raster.js';
import { NODES } from './grid.js';

/** From the lowest to the highest. The lines that stay at rest are pale. */
const STOPS: readonly Color[] = [
  [30, 85, 200],
  [95, 175, 240],
  [240, 238, 245],
  [250, 160, 70],
  [215, 55, 70],
];

/** The view: the plate's turn in radians, how much its depth is shortened, and its side and peak as shares of the width. */
const VIEW = { turn: 0.5, depth: 0.45, side: 0.66, peak: 0.1 };

/** How much darker a face is for each unit of slope away from the light. */
const SHADING = 1.1;

function colorOf(displacement: number): Color {
  return along(STOPS, (1 + displacement) / 2);
}

/** A pixel for each node. */
export function drawFlat(canvas: HTMLCanvasElement, shape: Float64Array): void {
  const image = new ImageData(NODES, NODES);
  for (const [node, displacement] of shape.entries()) image.data.set([...colorOf(displacement), 255], 4 * node);
  Object.assign(canvas, { width: NODES, height: NODES }).getContext('2d')?.putImageData(image, 0, 0);
}

/** The plate at `swing` times its greatest displacement. Cells are drawn from the back to the front. */
export function drawSurface(canvas: HTMLCanvasElement, shape: Float64Array, swing: number): void {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  const [cos, sin] = [Math.cos(VIEW.turn), Math.sin(VIEW.turn)];
  const points = Array.from(shape, (displacement, node) => {
    const [x, y] = [node % NODES, Math.floor(node / NODES)].map((place) => VIEW.side * (place / (NODES - 1) - 0.5));
    const down = VIEW.depth * (x * sin + y * cos) - VIEW.peak * swing * displacement;
    return [width * (0.5 + x * cos - y * sin), height / 2 + width * down];
  });
  context.clearRect(0, 0, width, height);
  context.lineJoin = 'round';
  for (let y = 0; y < NODES - 1; y++) {
    for (let x = 0; x < NODES - 1; x++) {
      const corners = [0, 1, NODES + 1, NODES].map((offset) => x + NODES * y + offset);
      const [a, b, c, d] = corners.map((node) => swing * shape[node]);
      const light = 0.95 + (SHADING * (b + c - a - d)) / 2;
      const [red, green, blue] = colorOf((a + b + c + d) / 4).map((channel) => Math.min(255, channel * light));
      context.fillStyle = `rgb(${red} ${green} ${blue})`;
      context.strokeStyle = `rgb(${0.85 * red} ${0.85 * green} ${0.85 * blue})`;
      context.beginPath();
      for (const node of corners) context.lineTo(points[node][0], points[node][1]);
      context.closePath();
      context.fill();
      context.stroke();
    }
  }
}
