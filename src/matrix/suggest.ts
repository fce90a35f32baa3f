/** The names that a caller may have meant. */

/** The fewest insertions, deletions and substitutions that turn one text into the other. */
function editDistance(from: string, to: string): number {
  let previous = Array.from({ length: to.length + 1 }, (_, j) => j);
  for (let i = 0; i < from.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < to.length; j++) {
      row.push(Math.min(row[j] + 1, previous[j + 1] + 1, previous[j] + (from[i] === to[j] ? 0 : 1)));
    }
    previous = row;
  }
  return previous[to.length];
}

/** The names nearest to a mistyped word, or none if it differs from each in more than two letters out of five. */
export function nearest(word: string, names: readonly string[]): string[] {
  const near = names
    .filter((name) => word.length <= 2 * name.length)
    .map((name) => ({ name, distance: editDistance(word.toLowerCase(), name.toLowerCase()) }))
    .filter(({ name, distance }) => distance <= 0.4 * name.length);
  const least = Math.min(...near.map(({ distance }) => distance));
  return near.filter(({ distance }) => distance === least).map(({ name }) => name);
}

/** What SciPy, Eigen, PETSc and MATLAB call our options, in lower case and without underscores. */
const SPELLINGS: Record<string, readonly string[]> = {
  rtol: ['tol', 'tolerance', 'reltol', 'relativetolerance', 'btol', 'eps', 'epsilon', 'ksprtol'],
  atol: ['abstol', 'absolutetolerance', 'kspatol'],
  maxIterations: ['maxiter', 'maxiters', 'maxit', 'maxits', 'itmax', 'iterlim', 'iterations', 'kspmaxit'],
  preconditioner: ['m', 'precond', 'pc', 'pctype'],
  method: ['solver', 'algorithm', 'ksptype'],
  x0: ['x', 'guess', 'initialguess'],
  onProgress: ['callback', 'monitor', 'progress'],
  ordering: ['permcspec', 'orderingmethod', 'order', 'permutation'],
  transpose: ['trans', 'adjoint'],
  dropTolerance: ['droptol', 'tol', 'tolerance'],
  maxFill: ['fill', 'fillfactor'],
  nearNullSpace: ['b', 'nullspace', 'modes'],
  blockSize: ['bs'],
  threads: ['nthreads', 'numthreads', 'nbthreads', 'workers'],
  backend: ['device'],
  out: ['output'],
  rowPtr: ['indptr', 'outerindexptr'],
  colPtr: ['indptr', 'outerindexptr'],
  colIdx: ['indices', 'col', 'innerindexptr'],
  rowIdx: ['indices', 'row', 'innerindexptr'],
  values: ['data', 'valueptr'],
  rows: ['shape'],
};

/** The known options that an unknown one may stand for: as another library spells them, or else mistyped. */
export function optionsLike(word: string, known: readonly string[]): string[] {
  const plain = word.toLowerCase().replaceAll('_', '');
  const spelt = known.filter((name) => SPELLINGS[name]?.includes(plain));
  return spelt.length > 0 ? spelt : nearest(plain, known);
}
