"""Uploads batches on the stand-in, and for an empty one a bad address.

usage: uploads.py LIBRARY TYPECODE FILE.json
"""

import array
import ctypes
import json
import os
import sys
from pathlib import Path

os.environ["NAMED_CALLS"] = "cudaMemcpyAsync_v3020"
library = ctypes.CDLL(sys.argv[1])
library.stand_in_do(b"init")
for rows in json.loads(Path(sys.argv[3]).read_text()):
    batch = array.array(sys.argv[2], (value for row in rows or [[0] * 256] for value in row))
    address = batch.buffer_info()[0] if rows else 4096
    library.stand_in_upload(
        b"cudaMemcpyAsync_v3020",
        ctypes.c_void_p(address),
        ctypes.c_size_t(len(batch) * batch.itemsize),
    )
