const TABLE = memory.data<i32>([
  0, 0, 10, 10, 400, 8, 100, 2, 0, 0, 40, 4, 200, 0, 3000, 0, 0, 0, 0, 0, 50, 10, 150, 15, 0, 0, 0, 0, 0, 0, 16, 32, 0,
  0, 0, 0, 0, 0, 0, 0,
]);
// @inline
export function P(k: i32): i32 {
  return load<i32>(TABLE + 4 * k);
}
export function setP(k: i32, v: i32): void {
  store<i32>(TABLE + 4 * k, v);
}
