from ...protocol.checkpoints import CheckpointsJob
from .. import runtime
from .dispatch import Dispatcher

dispatcher = Dispatcher()
runtime.serve(CheckpointsJob, lambda job, pipe: dispatcher.handle(job, pipe.send))
