"""Speed, memory and fault measurements. docs/performance.md has their method and figures."""
