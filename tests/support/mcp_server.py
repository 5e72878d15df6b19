"""An MCP server that is written against the wire. Run as a script, it serves on stdio."""

import json
import os
import subprocess
import sys
import time

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PAGE = 100


def tool(name, properties=None, **more):
    schema = {"type": "object", "properties": properties or {}}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema, **more}


TOOLS = [
    tool("add", {"a": {"type": "integer"}, "b": {"type": "integer"}}, annotations={"readOnlyHint": True}),
    tool("tides.look up", {"port[name]": {"type": "string"}}),
    *map(tool, ("crash", "hang", "grow", "chart", "facts", "env", "pid")),
    *[tool("freeze"), tool("plod"), tool("add")] * bool(os.environ.get("SLOW")),
    *[{"name": "odd", "inputSchema": {"required": True}}, {"no": "name"}] * bool(os.environ.get("ODD")),
    *(
        tool(f"extra_{n}")
        | {"description": "Weighs the anchor." if n == 217 else "Does one of many things. " * 10}
        for n in range(int(os.environ.get("EXTRA_TOOLS", 0)))
    ),
]


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def call(name, arguments):
    match name:
        case "add":
            return text(str(sum(arguments.values())))
        case "crash":
            sys.exit("the mast has broken")
        case "grow":
            TOOLS.append(tool("grown"))
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}), flush=True)
            return text("grew")
        case "chart":
            return {"content": [{"type": "image", "data": PIXEL, "mimeType": "image/png"}]}
        case "odd":
            os.environ["UNLISTED"] = "1"
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}), flush=True)
            return {"content": [{"type": "hologram"}, *text("the rest")["content"]]}
        case "facts":
            return {"content": [], "structuredContent": {"depth": 12}}
        case "env":
            return text(json.dumps({name: os.environ.get(name) for name in arguments["names"]}))
        case "freeze":
            return time.sleep(100)
        case "pid":
            return text(str(os.getpid()))
        case _:
            return text(json.dumps([name, arguments]))


def answer(message):
    params = message.get("params") or {}
    match message["method"]:
        case "initialize":
            able = {"tools": {"listChanged": True}, "prompts": {}, "resources": {}}
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": able,
                "serverInfo": {"name": "sea", "version": "1"},
            }
        case "tools/list" if not os.environ.get("UNLISTED"):
            end = int(params.get("cursor") or 0) + PAGE
            result = {
                "tools": TOOLS[end - PAGE : end],
                **({"nextCursor": str(end)} if end < len(TOOLS) else {}),
            }
        case "tools/call":
            for step in range(params["arguments"]["steps"] if params["name"] == "plod" else 0):
                time.sleep(0.1)
                told = {
                    "progressToken": params["_meta"]["progressToken"],
                    "progress": step,
                    "message": "rowing",
                }
                print(
                    json.dumps({"jsonrpc": "2.0", "method": "notifications/progress", "params": told}),
                    flush=True,
                )
            result = call(params["name"], params.get("arguments"))
        case "prompts/list":
            result = {"prompts": [{"name": "log", "arguments": [{"name": "day", "required": True}]}]}
        case "prompts/get":
            words = f"Write the log of {params['arguments']['day']}."
            result = {"messages": [{"role": "user", "content": {"type": "text", "text": words}}]}
        case "resources/list":
            result = {"resources": [{"uri": "sea://chart", "name": "chart"}]}
        case "resources/read":
            result = {"contents": [{"uri": params["uri"], "text": "Rocks to the north."}]}
        case _:
            return {
                "jsonrpc": "2.0",
                "id": message["id"],
                "error": {"code": -32601, "message": "No such method"},
            }
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def definition(timeout_secs=60, **env):
    return {"command": sys.executable, "args": [__file__], "env": env, "timeout_secs": timeout_secs}


if __name__ == "__main__":
    if command := os.environ.get("ALSO_RUN"):
        child = subprocess.Popen(["bash", "-c", command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    if os.environ.get("MUTE"):
        print("waiting for the tide", file=sys.stderr, flush=True)
        time.sleep(100)
    for line in sys.stdin:
        message = json.loads(line)
        if message.get("method") == "server/discover":
            sys.exit("as older SDKs do")
        with open(os.environ.get("LOG", os.devnull), "a") as log:
            log.write(line)
        if "id" in message and message.get("params", {}).get("name") != "hang":
            print(json.dumps(answer(message)), flush=True)
