"""Jobs that workers can import."""

import os


def square_unless_3_or_5(number):
    if number == 3:
        raise ValueError("three")
    if number == 5:
        os._exit(1)
    return number**2
