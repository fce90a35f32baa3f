/** Files that are chosen, or dropped anywhere on the page. */
import { byId, setText } from '../common/dom.js';
import type { Role } from './items.js';
import { MOST_BYTES } from './problems.js';

/** The ids of the inputs, which lie over the two zones. */
const ZONES: Readonly<Record<string, Role | undefined>> = { file: 'A', 'rhs-file': 'b' };

/** Calls `take` with the files that come together, and with the role of the zone that they came by, if any. */
export function watchFiles(take: (files: File[], role: Role | undefined) => void): void {
  setText('file-limit', `${MOST_BYTES / 2 ** 20}\u00a0MiB`);
  for (const [id, role] of Object.entries(ZONES)) {
    const input = byId(id, HTMLInputElement);
    input.addEventListener('change', () => {
      if (input.files?.length) take([...input.files], role);
      // Otherwise choosing the same file again, perhaps mended, would be no change.
      input.value = '';
    });
  }

  const hasFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes('Files') ?? false;
  const highlight = (isOn: boolean): boolean => document.body.classList.toggle('dragging', isOn);
  addEventListener('dragover', (event) => {
    if (highlight(hasFiles(event))) event.preventDefault();
  });
  addEventListener('dragleave', (event) => {
    if (!event.relatedTarget) highlight(false);
  });
  addEventListener('drop', (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    highlight(false);
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length > 0) take(files, ZONES[(event.target as Element).id]);
    byId('zones', HTMLElement).scrollIntoView({ block: 'nearest' });
  });
}
