from ...protocol.checkpoints import CheckpointsJob
from .. import runtime
from .dispatch import Dispatcher

dispatcher = Dispatcher()
runtime.serve(CheckpointsJob, lambda job, _pipe: dispatcher.handle(job))
