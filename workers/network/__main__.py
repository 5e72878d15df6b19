from ...protocol.brokers import NetworkJob
from ..runtime import serve
from .dispatch import Dispatcher

serve(NetworkJob, Dispatcher().handle)
