"""The benchmarks. They come from the working tree, and the code that they measure from each commit."""
