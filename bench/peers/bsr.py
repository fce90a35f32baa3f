"""SciPy's BSR product, driven by scipy-bsr.ts.

Standard input holds a line of JSON, the arrays as raw bytes, and then a request on each line: a number of products,
which is answered with one byte, or "read", which is answered with the bytes of y.
"""

import json

import numpy as np
from scipy.sparse import bsr_array

from channel import receive, reply, requests

case = json.loads(requests.readline())
size, blocks, dtype = case["blockSize"], case["blocks"], case["dtype"]
row_ptr = receive(case["rows"] // size + 1, np.int32)
col_idx = receive(blocks, np.int32)
values = receive(blocks * size * size, dtype).reshape(blocks, size, size)
x = receive(case["cols"], dtype)
if case["direction"] == "column":  # SciPy stores blocks by rows only.
    values = np.ascontiguousarray(values.transpose(0, 2, 1))
A = bsr_array((values, col_idx, row_ptr), shape=(case["rows"], case["cols"]))
reply(b".")

for request in requests:
    if request == b"read\n":
        reply((A @ x).tobytes())
    else:
        for _ in range(int(request)):
            A @ x
        reply(b".")
