"""The compiler from a fitted model to SQL. Every prediction comes from it.

A row is *unmatched* at a split that has no branch for it, because its value is missing or an unseen category. Such a
row takes the split's default branch. In a tree that mixes, it becomes a *fractional row* instead: it goes down every
branch, in proportion to the branches' training weights.

The SQL in this package's docstrings is for the tree below, with numbers rounded and casts left out.

    node                     rows  P(yes)  leaf index
    0  all rows               100    0.46
    1  |- age <= 30            40    0.75           0
    2  `- age > 30             60    0.27
    3     |- calls <= 2        40    0.10           1
    4     `- calls > 2         20    0.60           2

A *leaf index* is a position in `model.leaves`, which is in preorder. It is not the leaf's node id.
"""
