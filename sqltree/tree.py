"""The public `Tree` class. Each method delegates to a lower-level package.

Those imports are lazy, so that reading a saved tree does not wait for DuckDB or Matplotlib.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from sqltree.arguments import with_checked_methods
from sqltree.model import saving
from sqltree.model.columns import Classes, Names, Value
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.options import Loss
from sqltree.predictor import Predictor
lazy from sqltree.analysis.explain import explain
lazy from sqltree.analysis.predict import predict_into
lazy from sqltree.analysis.segments import segments
lazy from sqltree.compiler.export import Outputs, to_case, to_sql
lazy from sqltree.editing import edits
lazy from sqltree.pruning import resizing
lazy from sqltree.report.charts import plot_partition, plot_pruning
lazy from sqltree.report.diagram import plot_tree
lazy from sqltree.report.dot import to_dot
lazy from sqltree.report.frames import nodes_frame
lazy from sqltree.report.page import notebook_html, to_html
lazy from sqltree.report.rules import rules
lazy from sqltree.report.sql_comments import heading, node_comments
lazy from sqltree.report.text import as_text


@with_checked_methods
@dataclass(frozen=True, repr=False)
class Tree(Predictor):
    """A fitted decision tree: immutable, and tied to no connection.

    Wherever a method takes them, `data` and `con` are as in `fit`, and `keep` names columns of the data to return.
    """

    model: Model

    # Structure

    @property
    def root(self) -> Node:
        """The node that holds all the rows."""
        return self.model.root

    @property
    def nodes(self) -> list[Node]:
        """Every node, in preorder."""
        return list(self.model.nodes)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, including the leaves."""
        return len(self.model.nodes)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self.model.leaves)

    @property
    def depth(self) -> int:
        """The most splits on the way to a leaf."""
        return max(leaf.depth for leaf in self.model.leaves)

    # Scoring

    def predict_into(
        self,
        table: str,
        data: object,
        con: object = None,
        *,
        keep: Names = None,
        proba: Classes = False,
        leaf: bool = False,
        rename: Mapping[str, str] | None = None,
        replace: bool = False,
    ) -> None:
        """Write the rows of `to_sql` to a new table, atomically. No row passes through Python.

        Args:
            replace: Whether an existing table may be replaced. It may be the one that `data` reads.
        """
        predict_into(self.model, table, data, con, Outputs(keep, proba, leaf, rename), replace)

    def to_case(
        self, dialect: str = "duckdb", *, proba: Value | None = None, leaf: bool = False, digits: int | None = None
    ) -> str:
        """The prediction as one SQL expression over the feature columns.

        Args:
            proba: A class, to give its probability instead. True stands for the positive class.
            leaf: Give the id of the row's leaf instead.
            digits: As in `to_sql`.
        """
        return to_case(self.model, dialect, proba, leaf, digits)

    def to_sql(
        self,
        data: object,
        dialect: str = "duckdb",
        *,
        keep: Names = None,
        proba: Classes = False,
        leaf: bool = False,
        rename: Mapping[str, str] | None = None,
        digits: int | None = None,
    ) -> str:
        """A SELECT of the `keep` columns, by default all, and `prediction`.

        Args:
            data: A table's name or a query, either of which may use dbt's `ref` or `source`; for DuckDB also a path.
            proba: Add `proba_<class>` for each class, or for each class in a list such as `["bad"]`.
            leaf: Add `leaf`, the id of the row's leaf.
            rename: Other names for the added columns, as in `{"prediction": "score"}`.
            digits: The significant digits of the probabilities or predicted values. No threshold or label changes.
        """
        query = to_sql(self.model, data, dialect, Outputs(keep, proba, leaf, rename), digits, node_comments(self.model))
        return f"{heading(self.model)}\n{query}"

    # Evaluation and analysis

    def segments(
        self, data: object, con: object = None, by: str | None = None, *, weight: str | None = None
    ) -> pd.DataFrame:
        """Each leaf's share of the rows and its rate or mean, in training and in `data`, flagged where they differ.

        Data that lacks the target gives the shares alone.

        Args:
            by: A column or a SQL expression to group by, such as `date_trunc('month', day)`.
            weight: A column of frequency weights.
        """
        return segments(self.model, data, con, by, weight)

    def explain(self, data: object, con: object = None, *, keep: Names = None) -> pd.DataFrame:
        """Each row's `leaf` and `path`, and each feature's contribution to its prediction.

        In a tree that mixes branches, `shared` says how a row with a missing or unseen value was divided.

        `base` and the contributions add up to the predicted value, or to the `probability` of `class`: the positive
        class if there is one, else the predicted one.
        """
        return explain(self.model, data, con, keep)

    # Reports

    def rules(self, dialect: str = "duckdb") -> pd.DataFrame:
        """A rule for each leaf, in words and as a WHERE clause. The highest rate or mean comes first."""
        return rules(self.model, dialect)

    def to_frame(self) -> pd.DataFrame:
        """A row for each node."""
        return nodes_frame(self.model)

    def to_text(self, full: bool = False) -> str:
        """The tree as `print` shows it. Unless `full`, a large tree is pruned for display."""
        return as_text(self.model, full)

    def to_html(self, full: bool = True) -> str:
        """A self-contained HTML page with a collapsible tree."""
        return to_html(self.model, full)

    def to_dot(self, full: bool = True) -> str:
        """The tree in Graphviz's DOT language."""
        return to_dot(self.model, full)

    def plot(self, full: bool = False, *, title: str | None = None) -> Figure:
        """A diagram of the tree. Unless `full`, a large tree is pruned for display."""
        return plot_tree(self.model, full, title)

    def plot_pruning(self) -> Figure:
        """The training and validation loss against the size of the tree, with this size marked."""
        return plot_pruning(self.model)

    def plot_partition(self, x: str, y: str, data: object, con: object = None) -> Figure:
        """The tree's decision regions for two features, with the density of the rows drawn over them."""
        return plot_partition(self.model, x, y, data, con)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return notebook_html(self.model)

    # Size

    def pruning_path(self, loss: Loss | None = None) -> pd.DataFrame:
        """`alpha`, `n_leaves` and `loss` of each cost-complexity subtree, from the fully grown tree to the root.

        Args:
            loss: `"impurity"` or `"error"`; by default the fit's `prune_loss`, for which the frame also has the
                validation results.
        """
        return resizing.path_frame(self.model, loss)

    def prune(
        self,
        alpha: float | None = None,
        *,
        n_leaves: int | None = None,
        nodes: int | Iterable[int] | None = None,
        loss: Loss | None = None,
    ) -> Tree:
        """A tree of another size, made with no query. Give one of the first three arguments.

        Args:
            alpha: The price of a leaf, in total loss.
            n_leaves: Take the largest tree on the pruning path with at most this many leaves.
            nodes: Make leaves of the nodes with these ids.
            loss: As in `pruning_path`.
        """
        return Tree(resizing.resize(self.model, alpha, n_leaves, nodes, loss))

    # Editing. Each edit reuses the fit's `weight`, `where` and `exposure`, and keeps to its constraints.

    def split(
        self,
        node: int,
        on: str,
        data: object,
        con: object = None,
        *,
        at: Value | Iterable[Value | Iterable[Value]] | None = None,
    ) -> Tree:
        """A new tree in which the node with this id splits on that column, with leaves below.

        Args:
            at: Thresholds, or lists of categories. Categories in no list share one more branch. An empty list splits
                on whether the value is missing. By default, the best split on the column.
        """
        return Tree(edits.split(self.model, node, on, data, con, at))

    def grow(self, node: int, data: object, con: object = None, **options: Any) -> Tree:
        """A new tree in which the subtree below the node with this id is learned again.

        Args:
            options: Those of `fit`, where they are to differ from the fit's own. `max_depth` and `max_leaves` refer to
                the whole tree.
        """
        return Tree(edits.grow(self.model, node, data, con, options))

    def refit(self, data: object, con: object = None, *, where: str | None = None) -> Tree:
        """A new tree with the same splits, and with the counts and estimates of other data.

        Args:
            where: A SQL condition to use instead of the fit's.
        """
        return Tree(edits.refit(self.model, data, con, where))

    # Saving

    def save(self, path: str | PathLike[str], keep_pruned: bool = False) -> None:
        """Write the tree as JSON, atomically.

        Args:
            keep_pruned: Also write the branches that pruning removed, so that `prune` can give a larger tree after
                loading. Their leaves may hold the target of single training rows.
        """
        saving.save(self.model if keep_pruned else resizing.without_pruned_branches(self.model), path)
