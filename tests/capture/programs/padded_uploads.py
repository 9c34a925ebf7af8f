"""Uploads batches on the stand-in, and for an empty one a bad address.

usage: padded_uploads.py LIBRARY TYPECODE JSON
"""

import array
import ctypes
import json
import os
import sys

os.environ["NAMED_CALLS"] = "cudaMemcpyAsync_v3020"
library = ctypes.CDLL(sys.argv[1])
library.stand_in_do(b"init")
for rows in json.loads(sys.argv[3]):
    batch = array.array(sys.argv[2], (value for row in rows or [[0] * 256] for value in row))
    address = batch.buffer_info()[0] if rows else 4096
    library.stand_in_upload(ctypes.c_void_p(address), ctypes.c_size_t(len(batch) * batch.itemsize))
