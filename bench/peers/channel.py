"""A Python peer's end of the pipes of python.ts."""

import json
import sys

import numpy as np

requests = sys.stdin.buffer


def receive(length, dtype):
    array = np.empty(length, dtype)
    if requests.readinto(array) != array.nbytes:
        sys.exit("the input ended inside an array")
    return array


def reply(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def serve(*functions):
    """Each request is a line of JSON: a function's name and its arguments. Any arrays follow it as raw bytes, for the
    function to receive. The answer is the float64 values that it returns."""
    named = {function.__name__: function for function in functions}
    for request in requests:
        name, arguments = json.loads(request)
        reply(np.asarray(named[name](**arguments), np.float64).tobytes())
