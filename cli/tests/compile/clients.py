"""Calls entries_and_errors.fut through futhark-server and futhark-ffi."""

from collections.abc import Callable

import _boxes
import futhark_server
import numpy as np
from futhark_ffi import Futhark


def fails(error: type[Exception], call: Callable[..., object], *arguments: object) -> bool:
    try:
        call(*arguments)
    except error as raised:
        return "Index [3] out of bounds" in str(raised)
    return False


numbers = np.array([10, 20, 30], dtype=np.int32)
good, bad = np.arange(90000) % 3, np.arange(90000) % 4

with futhark_server.Server("./entries_and_errors") as server:
    for name, value in [("numbers", numbers), ("good", good), ("bad", bad)]:
        server.put_value(name, value)
    assert fails(futhark_server.Failure, server.cmd_call, "gather", "out", "numbers", "bad")
    server.cmd_call("gather", "out", "numbers", "good")
    assert (server.get_value("out") == numbers[good]).all()
    server.cmd_call("bounding_box", "box", "numbers", "numbers")
    server.cmd_project("width", "box", "width")
    assert server.get_value("width") == 20

boxes = Futhark(_boxes)
assert fails(ValueError, boxes.gather, numbers, bad)
assert (boxes.from_futhark(boxes.gather(numbers, good)) == numbers[good]).all()
box = boxes.bounding_box(numbers, numbers // 10)
assert boxes.area(box) == 40
assert boxes.area(boxes.restore_box(boxes.store_box(box))) == 40
