from ...protocol.web import AwaitUrl, Fetch
from ..runtime import serve
from .fetch import handle

serve(Fetch | AwaitUrl, lambda job, _: handle(job))
