"""Speed and memory, beside the peers. `make bench` runs it; docs/benchmarks.md has the figures."""
