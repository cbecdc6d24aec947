"""Lists a server's tools and calls one through the official Python SDK, in both revisions.

python client.py BINARY PROJECT TOOL ARGUMENTS_AS_JSON
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters, stdio_client


async def main(binary: str, project: str, name: str, arguments: str) -> None:
    server = StdioServerParameters(command=binary, args=["serve"], cwd=project)
    for mode, revision in [("legacy", "2025-11-25"), ("auto", "2026-07-28")]:
        async with Client(stdio_client(server), mode=mode) as client:
            assert client.protocol_version == revision, client.protocol_version
            assert name in [tool.name for tool in (await client.list_tools()).tools]
            result = await client.call_tool(name, json.loads(arguments))
            assert result.structured_content["status"] == "passed", result
            print(f"Python SDK, {revision}: {name} passed")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
