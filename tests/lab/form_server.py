"""An MCP server whose one tool, `ask`, opens a form and then says what came of it."""

import json
import sys
import time


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for message in map(json.loads, sys.stdin):
    match message:
        case {"method": "initialize", "id": request, "params": {"protocolVersion": version}}:
            about = {"name": "forms", "version": "1"}
            send(
                id=request,
                result={"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about},
            )
        case {"method": "tools/list", "id": request}:
            send(id=request, result={"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]})
        case {"method": "tools/call", "id": request}:
            form = {"message": "Which region?", "requestedSchema": {"type": "object", "properties": {}}}
            send(id=f"form-{request}", method="elicitation/create", params=form)
        case {"id": str(form), "result": {"action": action}}:
            time.sleep(4 if action == "accept" else 0)  # the work that the person has agreed to
            said = [{"type": "text", "text": f"the form got: {action}"}]
            send(id=int(form.removeprefix("form-")), result={"content": said})
        case {"method": _, "id": request}:
            send(id=request, error={"code": -32601, "message": "no such method"})
