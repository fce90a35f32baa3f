/** A dot for each case, on a logarithmic axis of how many times faster we are than the peer. */
import { geometricMean } from './results.js';
import type { Ratios } from './summary.js';

type Strip = Pick<Ratios, 'work' | 'peer' | 'hardware' | 'cases'>;

const [WIDTH, LEFT, RIGHT, TOP, PITCH] = [1020, 580, 990, 44, 22];
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100];
const INK = { text: '#24292f', faint: '#6e7781', grid: '#d8dee4', gain: '#0969da', loss: '#cf222e' };

/** A speed beyond the axis stands at its end. */
function xOf(speed: number): string {
  const [least, most] = [TICKS[0], TICKS[TICKS.length - 1]];
  const share = Math.log(speed / least) / Math.log(most / least);
  return (LEFT + (RIGHT - LEFT) * Math.min(Math.max(share, 0), 1)).toFixed(1);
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
    for (const { work, peer, hardware, cases } of strips.filter((strip) => strip.cases.length > 0)) {
      const speeds = cases.map(({ speed }) => speed);
      y += PITCH;
      marks.push(
        text(24, y, work),
        text(250, y, hardware, `fill="${INK.faint}"`),
        text(410, y, peer, `fill="${INK.faint}"`),
      );
      for (const speed of speeds) {
        marks.push(
          `<circle cx="${xOf(speed)}" cy="${y - 4}" r="4" fill="${speed < 1 ? INK.loss : INK.gain}" opacity="0.55"/>`,
        );
      }
      marks.push(`<path d="M${xOf(geometricMean(speeds))} ${y - 12}v16" stroke="${INK.text}" stroke-width="2"/>`);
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
    text(12, 20, 'Speed over the peer: a dot for each case, red for a loss, and a bar at the geometric mean'),
    ...grid,
    ...marks,
    '</svg>\n',
  ].join('\n');
}
