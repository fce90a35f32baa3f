// Points a dynamic import at the chunk that holds its module, and not at the file that only re-exports it. That spares a
// page a round trip, and Node a millisecond, for each.
import { posix } from 'node:path';
import { parseSync } from 'rolldown/utils';

const exportsOf = ({ fileName, code }) =>
  parseSync(fileName, code).module.staticExports.flatMap(({ entries }) => entries);

/** Gives the facade's chunk the facade's names, and returns its file and an object of those. Returns nothing if there are several, or a name is taken. */
function exportFromChunk(facade, bundle) {
  const chunk = facade.imports.length === 1 && bundle[facade.imports[0]];
  const wanted = exportsOf(facade);
  if (!chunk || !wanted.every(({ moduleRequest }) => moduleRequest)) return undefined;
  const locals = new Map(exportsOf(chunk).map(({ exportName, localName }) => [exportName.name, localName.name]));
  if (wanted.some(({ exportName }) => locals.has(exportName.name))) return undefined;
  const names = wanted.map(({ importName, exportName }) => [locals.get(importName.name), exportName.name]);
  chunk.code += `export{${names.map(([local, name]) => `${local} as ${name}`)}};\n`;
  return { fileName: chunk.fileName, object: `{${names.map(([local, name]) => `${name}:${local}`)}}` };
}

/** A plugin. It takes the files of dist/ that may be skipped, and calls `onSkipped` with those that are. */
export function skipFacades(files, onSkipped) {
  return {
    name: 'skip-facades',
    generateBundle(_, bundle) {
      const targets = new Map(files.map((file) => [file, exportFromChunk(bundle[file], bundle)]));
      for (const chunk of Object.values(bundle)) {
        const folder = posix.dirname(chunk.fileName);
        const own = [];
        chunk.code = chunk.code.replace(/\bimport\(`(\.[^`]+)`\)/g, (call, path) => {
          const target = targets.get(posix.join(folder, path));
          if (!target) return call;
          // A bundler warns of a chunk that imports itself.
          if (target.fileName === chunk.fileName) return `Promise.resolve(ownModules[${own.push(target.object) - 1}])`;
          return `import(\`./${posix.relative(folder, target.fileName)}\`)`;
        });
        if (own.length > 0) chunk.code += `const ownModules=[${own}];\n`;
      }
      for (const [file, target] of targets) if (target) onSkipped(file);
    },
  };
}
