from ...protocol.web import Reach, Visit
from ..runtime import serve
from .visiting import Visitor

serve(Visit | Reach, Visitor().visit)
