import os

from threadpoolctl import threadpool_limits

from digesta.base.processes import THREAD_VARIABLES

os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
threadpool_limits(1)  # for a library that a plugin has already loaded
