"""Submissions are analysed in several threads at once."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from psetkit.notebooks.code import analyse


def test_a_thread_may_lose_its_turn_in_the_middle_of_a_parse():
    def names(number, depth):
        # The fault shows only between threads whose stacks differ in depth.
        return names(number, depth - 1) if depth else analyse(f"x{number} = f(1, [2, 3])\n" * 300).binds

    gc.callbacks.append(give_way := lambda *_: time.sleep(0.0001))
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(names, range(12), range(12)))
    finally:
        gc.callbacks.remove(give_way)
    assert found == [{f"x{number}"} for number in range(12)]
