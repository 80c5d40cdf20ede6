import asyncio
from concurrent.futures import BrokenExecutor

import pytest

from digesta.bridge.pool import Pool, WorkerLost
from tests.bridge import dying


def test_a_worker_that_dies_while_it_answers_is_replaced_and_hangs_nothing():
    async def scenario(pool):
        await pool.start()
        with pytest.raises(WorkerLost) as lost:
            await pool.run(20, dying.in_the_middle_of_its_result)
        assert isinstance(lost.value.__cause__, BrokenExecutor)
        return await pool.run(20, abs, -3)

    pool = Pool(1)
    try:
        assert asyncio.run(scenario(pool))[0] == 3
    finally:
        pool.close()
