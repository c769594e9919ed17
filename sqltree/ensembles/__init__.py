"""Learning many trees on the one grower: random forests and gradient boosting."""
