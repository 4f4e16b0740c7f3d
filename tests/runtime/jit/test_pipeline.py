import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from gmmrec.runtime.jit.compiling import subroutine
from gmmrec.runtime.jit.pipeline import KernelCompiler

uncached_kernel = numba.njit(pipeline_class=KernelCompiler)


def test_a_subroutine_is_compiled_once_for_all_constants():
    add = subroutine(lambda a, b: a + b)
    assert uncached_kernel(lambda x: add(x, 1) * add(x, 2))(3) == 20
    assert len(add.signatures) == 1


def test_a_subroutine_cannot_make_an_array():
    first = subroutine(lambda size: np.zeros(size)[0])
    with pytest.raises(TypingError, match="returning of array"):
        uncached_kernel(lambda size: first(size))(3)


@pytest.mark.parametrize("function", [lambda values: values, lambda values: (values[:1], values[1:])])
def test_a_subroutine_cannot_return_its_argument_or_part_of_it(function):
    borrow = subroutine(function)
    with pytest.raises(TypingError, match="cannot return an array"):
        uncached_kernel(lambda size: len(borrow(np.ones(size))))(3)


def test_an_error_in_one_of_numbas_functions_reaches_python():
    with pytest.raises(ValueError, match="negative"):
        uncached_kernel(lambda size: np.empty(size))(-1)


def test_a_programs_own_numba_code_still_runs_after_a_kernel_has_compiled_or_failed_to():
    def ramp(size):
        return np.cumsum(np.ones(size))

    assert uncached_kernel(ramp)(3).tolist() == [1, 2, 3]
    with pytest.raises(TypingError):
        uncached_kernel(ramp)("three")
    assert numba.njit(ramp)(3).tolist() == [1, 2, 3]


def test_a_loop_over_rows_counts_no_references():
    @uncached_kernel
    def add_rows(rows, owners, sums):
        for _ in range(2):
            for number, owner in enumerate(owners):
                row, total = rows[number], sums[owner]
                for k in range(len(row)):
                    total[k] += row[k]

    add_rows(np.ones((2, 3)), np.zeros(2, np.int64), sums := np.zeros((1, 3)))
    assert sums.tolist() == [[4, 4, 4]]
    assert "call void @NRT_incref" not in add_rows.inspect_llvm(add_rows.signatures[0])
