from ...protocol.web import Reach, Visit
from ..runtime import serve
from .visit import Visitor

serve(Visit | Reach, Visitor().visit)
