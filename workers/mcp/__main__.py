import gc

from ...protocol.jobs import Report
from ...protocol.mcp import Connect, McpJob, SignIn, SignOut
from ..runtime import JobError, Pipe, serve


def handle(job: McpJob, pipe: Pipe) -> Report:
    """The SDK is imported only here, where the end of the pipe can cut that short."""
    gc.disable()  # Importing it makes many objects and no garbage.
    import trio

    from .connection import serve_connection
    from .oauth import sign_in, sign_out

    gc.freeze()
    gc.enable()
    match job:
        case Connect():
            return trio.run(serve_connection, job, pipe)
        case SignIn():
            return trio.run(sign_in, job.target, pipe)
        case SignOut():
            return trio.run(sign_out, job.target, pipe)
        case _:
            raise JobError("The server is not connected.")


serve(McpJob, handle)
