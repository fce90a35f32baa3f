import { keepAll } from '../matrix/rows.js';
import { type GalleryOptions, gallerySlab } from './index.js';
import type { Outline } from './storage.js';

/** The size of a matrix, which is not generated. It refuses what `gallery` would. */
export function outlineOf(name: string, options: GalleryOptions): Outline {
  let outline: Outline | undefined;
  try {
    gallerySlab(name, options, keepAll, (found) => {
      outline = found;
      throw found;
    });
  } catch (thrown) {
    if (thrown !== outline) throw thrown;
  }
  return outline as Outline;
}
