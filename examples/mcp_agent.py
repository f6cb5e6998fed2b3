"""Calls Everlearn's tools as an agent's host does, with the official MCP client and no language model.

It teaches a classifier of its own, so on a server with keys it needs a reviewer's in EVERLEARN_KEY:

    python examples/mcp_agent.py http://127.0.0.1:8000/mcp
"""

import asyncio
import os
import sys
from typing import Any
from urllib.parse import urljoin

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

MODEL = "mcp-example"
ROWS = [
    {"text": "What does the sauna cost?", "label": "price_question"},
    {"text": "How much is breakfast?", "label": "price_question"},
    {"text": "Get me a human", "label": "human_agent"},
    {"text": "I want to talk to a person", "label": "human_agent"},
]
PRICES = "Breakfast is £9. The sauna costs £12.50 an hour."


async def call(client: Client, tool: str, **arguments: Any) -> Any:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        sys.exit(f"{tool}: {result.content}")
    return result.structured_content


async def reply_to(client: Client, message: str) -> str:
    intent = await call(client, "classify", text=message, model=MODEL)
    if intent["label"] == "price_question" and not intent["out_of_scope"]:
        found = await call(client, "answer", question=message, context=PRICES)
        if not found["no_answer"]:
            act = [{"intent": "inform", "slot": "price", "value": found["answer"]}]
            return str((await call(client, "generate", act=act))["text"])
    return "I'll pass you to a person."


async def main(url: str) -> None:
    key = os.environ.get("EVERLEARN_KEY")
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=120) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        print("Tools:", ", ".join(tool.name for tool in (await client.list_tools()).tools))
        # The operator's part, which an agent has no need of.
        taught = await http.post(urljoin(url, "memory"), json={"examples": ROWS, "model": MODEL})
        taught.raise_for_status()
        for message in ("What does the sauna cost?", "Get me a human"):
            print(f"> {message}\n{await reply_to(client, message)}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
