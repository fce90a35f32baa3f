// A small host for the stand-in: `node host.js LIBRARY SCENARIO [KERNEL]` prints what the scenario returns, as JSON.
import koffi from 'koffi';

const [path, scenario, kernel] = process.argv.slice(2);
const library = koffi.load(path);

/** Calls an entry point. On x86-64 every integer and handle travels as 64 bits. */
function cu(name, ...args) {
  const types = args.map((arg) => (ArrayBuffer.isView(arg) ? 'void *' : 'uint64_t'));
  return library.func(`cu${name}`, 'int', types)(...args);
}

/** Calls an entry point whose first parameter receives a handle. */
function create(name, ...args) {
  const handle = new BigUint64Array(1);
  const code = cu(name, handle, ...args);
  if (code !== 0) throw new Error(`cu${name} returned ${code}`);
  return handle[0];
}

const text = (string) => Buffer.from(`${string}\0`);

cu('Init', 0);
cu('CtxSetCurrent', create('DevicePrimaryCtxRetain', 0));
const stream = create('StreamCreate', 1);
const module = create('LibraryLoadData', text('// module planted.f32\n'));
const data = create('MemAlloc_v2', 1024);
const pinned = create('MemAllocHost_v2', 1024);
const args = new BigUint64Array([data]);
const parameters = new BigUint64Array([koffi.address(args)]);
const functionOf = (name) => create('KernelGetFunction', create('LibraryGetKernel', module, text(name)));
const pinnedWord = () => koffi.decode(pinned, 'int');

function launch(name, { blocks = 1, threads = [64, 1], shared = 64, cooperative = false } = {}) {
  const shape = [functionOf(name), blocks, 1, 1, ...threads, 1, shared, stream, parameters];
  return cooperative ? cu('LaunchCooperativeKernel', ...shape) : cu('LaunchKernel', ...shape, 0);
}

function download(count, type = Int32Array) {
  const words = new type(count);
  cu('MemcpyDtoHAsync_v2', words, data, words.byteLength, stream);
  return [...words];
}

const clear = () => cu('MemsetD8Async', data, 0, 1024, stream);

const scenarios = {
  run() {
    clear();
    launch(kernel, { threads: kernel === 'collectives' ? [8, 8] : [64, 1] });
    return download(16);
  },
  freshMemory: () => [...download(1, Float32Array), ...download(1, Float64Array)].map(Number.isNaN),
  cooperative() {
    clear();
    const codes = [4, 5].map((blocks) => launch('gridBarrier', { blocks, cooperative: true }));
    return [codes, download(4)];
  },
  deferred() {
    const source = new Int32Array([6]);
    cu('MemcpyHtoDAsync_v2', data, source, 4, stream);
    source[0] = 0;
    launch('increment');
    args[0] = 0n;
    cu('MemcpyDtoHAsync_v2', pinned, data, 4, stream);
    return [cu('StreamQuery', stream), pinnedWord() === 7, cu('StreamQuery', stream), pinnedWord()];
  },
  graph() {
    const graph = new BigUint64Array(1);
    clear();
    cu('StreamBeginCapture_v2', stream, 1);
    launch('increment');
    cu('StreamEndCapture', stream, graph);
    const executable = create('GraphInstantiateWithFlags', graph[0], 0);
    cu('GraphDestroy', graph[0]);
    for (let k = 0; k < 3; k++) cu('GraphLaunch', executable, stream);
    cu('GraphExecDestroy', executable);
    return download(1);
  },
  duringCapture() {
    const out = new BigUint64Array(1);
    const calls = [() => cu('MemAlloc_v2', out, 16), () => cu('StreamSynchronize', stream)];
    return calls.map((call) => [cu('StreamBeginCapture_v2', stream, 1), call(), cu('StreamEndCapture', stream, out)]);
  },
  limits: () => ({
    threads: launch('increment', { threads: [65, 1] }),
    emptyGrid: launch('increment', { blocks: 0 }),
    shared: launch('increment', { shared: 50_000 }),
    optedIn: cu('FuncSetAttribute', functionOf('increment'), 8, 50_000) || launch('increment', { shared: 50_000 }),
    copy: cu('MemcpyDtoDAsync_v2', data + 1020n, data, 8, stream),
    memory: cu('MemAlloc_v2', new BigUint64Array(1), 1 << 20),
    context: cu('CtxSetCurrent', 0) || clear(),
  }),
};

console.log(JSON.stringify(scenarios[scenario]()));
