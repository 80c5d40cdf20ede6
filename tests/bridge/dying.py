"""A job for a worker. It is importable, as a spawned process needs."""

import os
import struct
import sys


def in_the_middle_of_its_result():
    pipe = sys._getframe(1).f_locals["result_queue"]._writer
    os.write(pipe.fileno(), struct.pack("!i", 1000) + b"only a few of the 1,000 bytes")
    os._exit(1)
