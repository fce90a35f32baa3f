/**
 * The kernels whose items are independent, as loops that threads share. Each takes its arguments from a list. A chunk
 * has a tally, which a kernel may be given and may replace.
 */
import type { Ints, Reals } from '../../../runtime/kernels/arrays';
import { Next, newTask, parallelFor, Task } from '../../../runtime/kernels/tasks';
import { countStrays, joinRoots, numberAggregates, renameAggregates } from './aggregate';
import type { Csr } from './csr';
import { copyKept, countKept, type Reshaping } from './editing';
import { claimNodes, decideRoots, type Keys, seedKeys, spreadKeys, surroundRoots } from './roots';
import { coupleRows, linkRows, scaleRows, smoothRows, weighRows } from './strength';
import { countMembers, layTentative, orthonormalize } from './tentative';
import { countColumns, scatterColumns, spanColumns, sumCounts, sumPointers } from './transpose';

/** Each is a double and then a word. V8 would repeat a conversion between them inside the kernel's loop. */
@unmanaged
class Arguments {
  real(index: i32): f64 {
    return load<f64>(changetype<usize>(this) + 16 * index);
  }

  int(index: i32): i32 {
    return load<i32>(changetype<usize>(this) + 16 * index, 8);
  }

  matrix(index: i32): Csr {
    return changetype<Csr>(this.int(index));
  }

  reals(index: i32): Reals {
    return changetype<Reals>(this.int(index));
  }

  ints(index: i32): Ints {
    return changetype<Ints>(this.int(index));
  }

  keys(index: i32): Keys {
    return changetype<Keys>(this.int(index));
  }
}

type Body = (from: i32, to: i32, tally: i32, a: Arguments) => i32;

@unmanaged
class Loop extends Task {
  count: i32;
  perChunk: i32;
  tallies: Ints;
  given: Arguments;
  /** The index of a `Body`. */
  body: u32;
}

function runChunk(loop: Loop, chunk: i32): void {
  const from = chunk * loop.perChunk;
  const to = from + min(loop.perChunk, loop.count - from);
  loop.tallies[chunk] = call_indirect<i32>(loop.body, from, to, loop.tallies[chunk], loop.given);
}

function stepLoop(loop: Loop): Next {
  parallelFor<Loop>(ceil((loop.count as f64) / loop.perChunk) as i32, runChunk);
  return Next.Done;
}

/** `body` is what one of the functions below returns. */
export function loopTask(body: u32, count: i32, perChunk: i32, tallies: Ints, given: Arguments): Loop {
  const loop = newTask<Loop>(stepLoop);
  loop.count = count;
  loop.perChunk = perChunk;
  loop.tallies = tallies;
  loop.given = given;
  loop.body = body;
  return loop;
}

// @inline
function indexOf(body: Body): u32 {
  return body.index;
}

export function copyWordsBody(): u32 {
  return indexOf((from, to, tally, a) => {
    memory.copy(a.int(0) + 4 * from, a.int(1) + 4 * from, 4 * (to - from));
    return tally;
  });
}

export function scaleRowsBody(): u32 {
  return indexOf((from, to, tally, a) => {
    scaleRows(from, to, a.matrix(0), a.reals(1), a.reals(2), a.reals(3), a.int(4) !== 0, a.real(5), a.real(6));
    return tally;
  });
}

export function weighRowsBody(): u32 {
  return indexOf((from, to, tally, a) => {
    weighRows(from, to, a.matrix(0), a.reals(1), a.reals(2), a.reals(3), a.real(4));
    return tally;
  });
}

export function coupleRowsBody(): u32 {
  return indexOf((from, to, tally, a) => {
    coupleRows(from, to, a.matrix(0), a.reals(1), a.int(2), a.matrix(3), a.matrix(4));
    return tally;
  });
}

export function linkRowsBody(): u32 {
  return indexOf((from, to, tally, a) => {
    linkRows(from, to, a.matrix(0), a.reals(1), a.reals(2), a.real(3), a.ints(4));
    return tally;
  });
}

export function smoothRowsBody(): u32 {
  return indexOf((from, to, tally, a) => {
    smoothRows(from, to, a.matrix(0), a.reals(1), a.real(2), a.int(3), a.ints(4), a.int(5), a.reals(6));
    return tally;
  });
}

export function seedKeysBody(): u32 {
  return indexOf((from, to, _tally, a) =>
    seedKeys(from, to, a.ints(0), a.ints(1), a.int(2), a.int(3), a.keys(4), a.ints(5), a.ints(6), a.keys(7)),
  );
}

export function spreadKeysBody(): u32 {
  return indexOf((from, _to, tally, a) =>
    spreadKeys(from, tally, a.ints(0), a.ints(1), a.int(2), a.keys(3), a.keys(4), a.ints(5)),
  );
}

export function decideRootsBody(): u32 {
  return indexOf((from, _to, tally, a) =>
    decideRoots(from, tally, a.ints(0), a.ints(1), a.int(2), a.keys(3), a.keys(4), a.ints(5), a.int(6) !== 0),
  );
}

export function surroundRootsBody(): u32 {
  return indexOf((from, _to, tally, a) =>
    surroundRoots(from, tally, a.ints(0), a.ints(1), a.int(2), a.keys(3), a.keys(4), a.ints(5)),
  );
}

export function claimNodesBody(): u32 {
  return indexOf((from, to, tally, a) => {
    claimNodes(from, to, a.ints(0), a.ints(1), a.int(2), a.keys(3), a.ints(4));
    return tally;
  });
}

export function joinRootsBody(): u32 {
  return indexOf((from, to, _tally, a) =>
    joinRoots(from, to, a.matrix(0), a.reals(1), a.reals(2), a.ints(3), a.ints(4)),
  );
}

export function numberAggregatesBody(): u32 {
  return indexOf((from, to, tally, a) => {
    numberAggregates(from, to, tally, a.ints(0), a.ints(1));
    return tally;
  });
}

export function renameAggregatesBody(): u32 {
  return indexOf((from, to, tally, a) => {
    renameAggregates(from, to, a.ints(0), a.ints(1));
    return tally;
  });
}

export function countStraysBody(): u32 {
  return indexOf((from, to, _tally, a) =>
    countStrays(from, to, a.matrix(0), a.reals(1), a.reals(2), a.ints(3), a.ints(4), a.real(5)),
  );
}

export function countMembersBody(): u32 {
  return indexOf((from, to, _tally, a) => countMembers(from, to, a.ints(0)));
}

export function layTentativeBody(): u32 {
  return indexOf((from, to, tally, a) => {
    layTentative(from, to, tally, a.ints(0), a.int(1), a.int(2), a.int(3), a.matrix(4), a.matrix(5));
    return tally;
  });
}

export function orthonormalizeBody(): u32 {
  return indexOf((from, to, tally, a) => {
    orthonormalize(
      from,
      to,
      a.matrix(0),
      a.matrix(1),
      a.int(2),
      a.int(3),
      a.real(4),
      a.reals(5),
      a.reals(6),
      a.reals(7),
    );
    return tally;
  });
}

export function spanColumnsBody(): u32 {
  return indexOf((from, _to, tally, a) => {
    spanColumns(from, a.matrix(0), a.int(1));
    return tally;
  });
}

export function countColumnsBody(): u32 {
  return indexOf((from, _to, tally, a) => {
    countColumns(from, a.matrix(0), a.int(1), a.int(2), a.int(3));
    return tally;
  });
}

export function sumCountsBody(): u32 {
  return indexOf((from, to, _tally, a) => sumCounts(from, to, a.int(0), a.int(1), a.ints(2)));
}

export function sumPointersBody(): u32 {
  return indexOf((from, to, tally, a) => {
    sumPointers(from, to, tally, a.ints(0));
    return tally;
  });
}

export function scatterColumnsBody(): u32 {
  return indexOf((from, _to, tally, a) => {
    scatterColumns(from, a.matrix(0), a.int(1), a.int(2), a.int(3), a.matrix(4), a.int(5) !== 0);
    return tally;
  });
}

export function countKeptBody(): u32 {
  return indexOf((from, to, _tally, a) => countKept(from, to, changetype<Reshaping>(a.int(0))));
}

export function copyKeptBody(): u32 {
  return indexOf((from, to, tally, a) => {
    copyKept(from, to, tally, changetype<Reshaping>(a.int(0)), a.matrix(1));
    return tally;
  });
}
