"""Workers: disposable processes that act for the supervisor. Plain blocking Python, with few imports."""

from ..protocol.system.garbage import postpone_gc

postpone_gc()  # Until `runtime.serve`. Only this file runs before a worker's imports.
