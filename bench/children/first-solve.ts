/** A whole program: it imports the library, and solves the gallery matrix that it is given. With a second argument it prints x. */
import { gallery, solve } from '#built/index.js';

const [name, prints] = process.argv.slice(2);
const A = gallery(name);
const { x, solved } = await solve(A, new Float64Array(A.rows).fill(1));
if (!solved) process.exitCode = 1;
if (prints) console.log(JSON.stringify([...x]));
