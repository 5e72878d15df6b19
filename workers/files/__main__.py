from ...protocol.jobs import FilesJob
from .. import runtime
from .dispatch import handle

runtime.serve(FilesJob, lambda job, _pipe: handle(job))
