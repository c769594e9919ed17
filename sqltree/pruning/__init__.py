"""Ways to prune a grown tree: by cost-complexity, by pessimistic error estimates, and by held-out errors."""
