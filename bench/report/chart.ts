/** A dot for each case, on a logarithmic axis of how many times faster we are than the peer. */
import { figure } from '#built/cli/bench/table.js';
import { geometricMean } from './results.js';

export interface Strip {
  readonly work: string;
  readonly peer: string;
  readonly speeds: readonly number[];
}

const [WIDTH, LEFT, RIGHT, TOP, PITCH] = [900, 430, 830, 44, 22];
const TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100, 200];
const INK = { text: '#24292f', faint: '#6e7781', grid: '#d8dee4', gain: '#0969da', loss: '#cf222e' };

function xOf(speed: number): string {
  const [least, most] = [TICKS[0], TICKS[TICKS.length - 1]];
  return (LEFT + ((RIGHT - LEFT) * Math.log(speed / least)) / Math.log(most / least)).toFixed(1);
}

function text(x: number | string, y: number, words: string, attributes = ''): string {
  return `<text x="${x}" y="${y}" ${attributes}>${words.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
}

/** Strips come under headings. One with no case is left out. */
export function chart(groups: Record<string, readonly Strip[]>): string {
  const marks: string[] = [];
  let y = TOP;
  for (const [heading, strips] of Object.entries(groups)) {
    y += PITCH;
    marks.push(text(12, y, heading, 'font-weight="bold"'));
    for (const { work, peer, speeds } of strips.filter((strip) => strip.speeds.length > 0)) {
      y += PITCH;
      marks.push(text(24, y, work), text(LEFT - 12, y, peer, `text-anchor="end" fill="${INK.faint}"`));
      for (const speed of speeds) {
        marks.push(
          `<circle cx="${xOf(speed)}" cy="${y - 4}" r="4" fill="${speed < 1 ? INK.loss : INK.gain}" opacity="0.55"/>`,
        );
      }
      marks.push(text(WIDTH - 12, y, `${figure(geometricMean(speeds))}×`, 'text-anchor="end"'));
    }
  }
  const grid = TICKS.flatMap((tick) => [
    `<path d="M${xOf(tick)} ${TOP + 6}V${y + 8}" stroke="${tick === 1 ? INK.faint : INK.grid}"/>`,
    text(xOf(tick), TOP, `${tick}×`, `text-anchor="middle" fill="${INK.faint}"`),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 20}" font-family="sans-serif" font-size="13" fill="${INK.text}">`,
    '<title>Speed over the peer in each case</title>',
    '<rect width="100%" height="100%" fill="white"/>',
    text(12, 20, 'Speed over the peer: a dot for each case, red for a loss'),
    text(WIDTH - 12, 20, 'Geometric mean', 'text-anchor="end"'),
    ...grid,
    ...marks,
    '</svg>\n',
  ].join('\n');
}
