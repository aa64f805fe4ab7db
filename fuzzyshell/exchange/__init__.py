"""Rule bases from other tools, and ours for other tools."""
