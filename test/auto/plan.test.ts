/** The planner alone: what it would try for a matrix, and after a failure. Nothing is solved. */
import { expect, test } from 'vitest';
import { needsPrediction, planAttempts } from '../../dist/auto/plan.js';
import { CPU } from '../../dist/backends/cpu/traits.js';
import { CUDA } from '../../dist/backends/cuda/traits.js';
import { WEBGPU } from '../../dist/backends/webgpu/traits.js';
import { add, fromBlocks, gallery, identity } from '../../dist/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { loadOrdering, predictFactors } from '../../dist/ordering/index.js';
import { Forecast } from '../../dist/solvers/forecast.js';
import { shapeOf } from '../../dist/system/shape.js';
import { surveyRows } from '../../dist/system/survey.js';
import { range } from '../conformance/matrices.js';
import { graph, gridEdges, socialEdges } from '../multigrid/problems.js';
import { reshaped, scaledBy } from '../solve/families.js';

const ordering = await loadOrdering();

function situationOf(A, { settings = {}, ...facts } = {}) {
  return {
    shape: shapeOf(A),
    survey: atOnce(surveyRows({ block: A })),
    prediction: atOnce(predictFactors(ordering, A)),
    isHermitian: true,
    settings: { expectedSolves: 1, ...settings },
    main: CPU,
    host: CPU,
    mayUseHost: false,
    ...facts,
  };
}

const nameOf = ({ method, preconditioner: { type } }) => (type === 'none' ? method : `${method}+${type}`);
const planFor = (situation, findings = []) => planAttempts(situation, findings).map(nameOf);
const shifted = (A, shift) =>
  add(
    A,
    reshaped(A, (i, j) => (i === j ? [[i, j, shift]] : [])),
  );

const PLANE = gallery('laplacian2d:300');
const CUBE = gallery('laplacian3d:40');

test.each([
  ['a large plane grid', () => PLANE, {}, 'cg+amg'],
  ['a large mesh', () => gallery('mesh2d:300'), {}, 'cg+amg'],
  ['a negative grid', () => scaledBy(PLANE, -1), {}, 'cg+amg'],
  ['a singular grid', () => graph(90_000, gridEdges(300)), {}, 'cg+amg'],
  ['a tiny grid', () => gallery('laplacian2d:6'), {}, 'direct'],
  ['a cube', () => CUBE, {}, 'cg+jacobi'],
  ['a larger one, whose stencil has a fast product', () => gallery('diffusion3d:50'), {}, 'cg+jacobi'],
  ['a short time step', () => shifted(PLANE, 1), {}, 'cg+jacobi'],
  ['a graph with hubs', () => graph(30_000, socialEdges(30_000)), {}, 'cg+jacobi'],
  ['waves', () => shifted(PLANE, -0.1), {}, 'direct'],
  ['an adjacency matrix', () => gallery('grid2d:60'), {}, 'lu'],
  ['convection', () => gallery('convection2d:300'), { isHermitian: false }, 'bicgstab+amg'],
  ['a plane grid with many solves to come', () => PLANE, { settings: { expectedSolves: 100 } }, 'direct'],
  ['a plane grid that fits on the chip of a GPU', () => gallery('laplacian2d:100'), { main: CUDA }, 'cg+jacobi'],
  ['convection on a GPU', () => gallery('convection2d:300'), { isHermitian: false, main: CUDA }, 'bicgstab+amg'],
  ['a plane grid that ranks share', () => PLANE, { ranks: 4 }, 'cg+amg'],
])('it starts on %s as an expert would', (_, make, facts, expected) => {
  expect(planFor(situationOf(make(), facts))[0]).toBe(expected);
});

test('an iteration may spend as much as the next choice would cost, and the last has no budget', () => {
  const plan = planAttempts(situationOf(CUBE));
  expect(plan[0].budget.most).toBeGreaterThanOrEqual(plan[0].budget.expected);
  expect(plan[0].budget.most).toBeLessThan(10 * plan[0].budget.expected);
  expect(plan.at(-1).budget.most).toBe(Infinity);
});

test('after slow Jacobi comes multigrid, and after slow multigrid come factors', () => {
  const situation = situationOf(CUBE);
  const findings = [];
  for (const expected of ['cg+jacobi', 'cg+amg', 'direct']) {
    const [attempt] = planAttempts(situation, findings);
    expect(nameOf(attempt)).toBe(expected);
    findings.push({ attempt, status: 'too-slow', iterations: 30, remaining: 50_000 });
  }
});

test('factors that do not fit are left out, and an iteration remains', () => {
  const counts = { storedEntries: 1e9, flops: 1e6, peakBytes: 8e9 };
  const plan = planFor(situationOf(shifted(CUBE, -0.1), { counts }));
  expect(plan).not.toContain('direct');
  expect(plan[0]).toMatch(/^(cg|minres)/);
});

test('a choice for which there was no room is not made again', () => {
  const situation = situationOf(PLANE);
  const [attempt, next] = planAttempts(situation);
  const plan = planFor(situation, [{ attempt, status: 'no-room' }]);
  expect([plan[0], plan.includes(nameOf(attempt))]).toEqual([nameOf(next), false]);
});

test('CG is not tried again once A has proved indefinite', () => {
  const situation = situationOf(CUBE);
  const plan = planFor(situation, [{ attempt: planAttempts(situation)[0], status: 'indefinite' }]);
  expect(plan.filter((name) => name.startsWith('cg'))).toEqual([]);
  expect(plan).toContain('minres+jacobi');
});

test('a named GPU without factors gets none, and one that was not named hands them to the CPU', () => {
  const facts = { main: WEBGPU };
  const A = gallery('grid2d:60');
  expect(planFor(situationOf(A, facts))).not.toContain('lu');
  const [first] = planAttempts(situationOf(A, { ...facts, mayUseHost: true }));
  expect([nameOf(first), first.device]).toEqual(['lu', CPU]);
});

test('what was named is kept in every attempt', () => {
  const plan = planAttempts(situationOf(PLANE, { settings: { method: 'gmres' } }));
  expect(new Set(plan.map(({ method }) => method))).toEqual(new Set(['gmres']));
  expect(plan.length).toBeGreaterThan(1);
});

test.each([
  ['stalls', 0.9999, 20, 20],
  ['would need five times its budget', 10 ** (-8 / 1000), 21, 60],
  ['ends within its budget', 10 ** (-8 / 190), undefined, undefined],
])('the forecast for an iteration that %s', (_, rate, earliest, latest) => {
  const history = range(1000, (k) => rate ** k);
  const end = new Forecast({ most: 200, expected: 150 }).givenUpAt(history, 1e-8);
  if (earliest === undefined) expect(end).toBeUndefined();
  else expect([end >= earliest, end <= latest]).toEqual([true, true]);
});

test('the graph is not looked at before factors that a slow iteration has shown to be cheapest', () => {
  const situation = situationOf(PLANE, { prediction: undefined });
  const [attempt] = planAttempts(situation);
  const slow = [{ attempt, status: 'too-slow', iterations: 30, remaining: 50_000 }] as const;
  expect([planFor(situation, slow)[0], needsPrediction(situation, slow)]).toEqual(['direct', false]);
  expect(needsPrediction(situation, [{ attempt, status: 'unresolved', iterations: 30 }])).toBe(true);
});

test('lone rows do not make a matrix look easier to multigrid', () => {
  const solid = gallery('elasticity3d:6');
  const padded = fromBlocks([
    [solid, null],
    [null, identity(solid.rows)],
  ]);
  const settings = { method: 'cg' };
  const [alone, beside] = [solid, padded].map((A) => {
    const situation = situationOf(A, { settings });
    // Rows that sum to zero make both an operator.
    const plan = planAttempts({ ...situation, survey: { ...situation.survey, balancedRows: A.rows } });
    return plan.find((attempt) => nameOf(attempt) === 'cg+amg').budget.expected;
  });
  expect(beside).toBe(alone);
});
