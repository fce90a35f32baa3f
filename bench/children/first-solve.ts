/** A whole program: it imports the library, and solves the gallery matrix that it is given, which `auto` must do on the back end given. With a third argument it prints x. */
import { gallery, solve } from '#built/index.js';

const [name, expected, prints] = process.argv.slice(2);
const A = gallery(name);
const { x, solved, backend } = await solve(A, new Float64Array(A.rows).fill(1));
if (!solved || backend !== expected) process.exitCode = 1;
if (prints) console.log(JSON.stringify([...x]));
