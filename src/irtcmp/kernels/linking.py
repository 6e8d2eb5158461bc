"""Give each compiled function its own copy of the functions that it calls.

numba optimises a callee again inside every caller, which may order its sums differently, and then
lets all callers share the copy that was loaded first. A seed's results would depend on what the
process had done before, and on whether it compiled or read the cache.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class PrivateCopies(Compiler):
    """A `pipeline_class` for `numba.njit`."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _Library(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            compiled_by_numba = function.name.startswith("_ZN")
            if compiled_by_numba and function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
