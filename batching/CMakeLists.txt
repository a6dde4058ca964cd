anfer_tool(batching)
