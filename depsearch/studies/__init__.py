"""The tools to compare training methods: what a model's errors are like, and grids of runs."""
