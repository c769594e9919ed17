"""Format version 2, the one that is written: a list of trees, each as parallel arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from sqltree.arrays import Floats
from sqltree.model.ensemble import AnyModel, EnsembleModel, EnsembleScore, Link, member_target
from sqltree.model.fitted import Model
from sqltree.model.formats.consistency import check_consistency, check_ensemble, require
from sqltree.model.formats.members import (
    Saved,
    SavedColumn,
    SavedHeader,
    SavedRunnerUp,
    SavedSplit,
    SavedTarget,
    SavedValidation,
)
from sqltree.model.formats.values import Count, Finite, OptionalIndex, Text, Weight
from sqltree.model.settings import KEPT_OPTIONS, Settings
from sqltree.model.tree_arrays import TreeArrays
from sqltree.option_fields import check_options
from sqltree.options import FitArguments


class SavedTree(Saved):
    """The fields of `TreeArrays`, followed by the fields of `Model` that belong to one tree."""

    parent: list[OptionalIndex]
    split: list[OptionalIndex]
    stop_reason: list[Text]
    weight: list[Weight]
    statistics: list[list[Finite]]
    value: list[list[Finite]]
    splits: list[SavedSplit]
    runners_up: list[list[SavedRunnerUp]]
    pruned: list[Count]
    id: list[Count] = []
    whole_weight: list[Weight] = []
    whole_statistics: list[list[Finite]] = []


class SavedEnsemble(Saved):
    """The fields of `EnsembleModel` that say how its trees are added up."""

    method: Text
    link: Link
    base: list[Finite]
    scale: Finite
    outputs: list[Count | None]
    validation: tuple[Text, Text, Finite] | None = None


class Document2(SavedHeader):
    mix: bool
    trees: list[SavedTree]
    ensemble: SavedEnsemble | None = None
    options: dict[str, Any] = {}
    weight_unit: Weight = 1.0
    not_sql: list[Text] = []
    is_edited: bool = False

    def read(self) -> AnyModel:
        require(self.weight_unit > 0 and set(self.options) <= set(KEPT_OPTIONS), "the options are not those of a fit")
        check_options(FitArguments(None, "", **self.options))
        settings = Settings(self.options, self.weight_unit, frozenset(self.not_sql))
        if self.ensemble:
            return self._read_ensemble(self.ensemble, settings)
        require(len(self.trees) == 1, f"it has {len(self.trees)} trees instead of one")
        return replace(read_model(self, self.trees[0], self.mix, self.is_edited), settings=settings)

    def _read_ensemble(self, saved: SavedEnsemble, settings: Settings) -> EnsembleModel:
        target, link, outputs = self.target.read(), saved.link, saved.outputs
        check_ensemble(target, link, len(saved.base), outputs, len(self.trees))
        headers = {
            output: structs.replace(
                self,
                target=SavedTarget.write(member_target(target, output, link)),
                criterion="newton" if self.algorithm == "boosted" else self.criterion,
                notes=[],
            )
            for output in set(outputs)
        }
        trees = (read_model(headers[output], tree, False) for output, tree in zip(outputs, self.trees, strict=True))
        return EnsembleModel(
            target,
            tuple(column.read() for column in self.columns),
            criterion=self.criterion,
            notes=tuple(self.notes),
            settings=settings,
            trees=tuple(trees),
            outputs=tuple(outputs),
            base=tuple(saved.base),
            scale=saved.scale,
            link=link,
            method=saved.method,
            validation=EnsembleScore(*saved.validation) if saved.validation else None,
        )


def write_document(model: AnyModel) -> Document2:
    trees = model.trees if isinstance(model, EnsembleModel) else [model]
    first, ensemble = trees[0], None
    if isinstance(model, EnsembleModel):
        ensemble = SavedEnsemble(
            model.method, model.link, list(model.base), model.scale, list(model.outputs), model.validation
        )
    return Document2(
        target=SavedTarget.write(model.target),
        columns=[SavedColumn.write(column) for column in model.columns],
        algorithm=first.algorithm,
        criterion=model.criterion,
        missing=first.missing,
        mix=first.mix,
        smoothing=first.smoothing,
        shrinkage=first.shrinkage,
        prune_loss=first.prune_loss,
        forced_depth=first.forced_depth,
        validation=SavedValidation.write(first.validation) if first.validation else None,
        notes=list(model.notes),
        trees=[*map(_write_tree, trees)],
        ensemble=ensemble,
        options=dict(model.settings.options),
        weight_unit=model.settings.weight_unit,
        not_sql=sorted(model.settings.not_sql),
        is_edited=first.is_edited,
    )


def _write_tree(model: Model) -> SavedTree:
    tree = SavedTree(
        parent=model.tree.parent.tolist(),
        split=model.tree.split.tolist(),
        stop_reason=model.tree.stop_reason.tolist(),
        weight=model.tree.weight.tolist(),
        statistics=np.nan_to_num(model.tree.statistics).tolist(),
        value=model.tree.value.tolist(),
        splits=[SavedSplit.write(split) for split in model.splits],
        runners_up=[[SavedRunnerUp.write(runner_up) for runner_up in others] for others in model.runners_up],
        pruned=sorted(model.pruned),
        id=list(model.ids),
    )
    if model.whole_rows:
        tree.whole_weight = model.whole_rows.weight.tolist()
        tree.whole_statistics = np.nan_to_num(model.whole_rows.statistics).tolist()
    return tree


def read_model(header: SavedHeader, saved: SavedTree, mix: bool, is_edited: bool = False) -> Model:
    """Build a model from the parts of a file. A ValueError names the first thing that is wrong with them."""
    columns = tuple(column.read() for column in header.columns)
    feature_kinds = {column.name: column.kind for column in columns if column.role.is_feature}
    whole_rows = structs.replace(saved, weight=saved.whole_weight, statistics=saved.whole_statistics)
    model = Model(
        target=header.target.read(),
        columns=columns,
        tree=_read_arrays(saved),
        splits=tuple(split.read(feature_kinds) for split in saved.splits),
        runners_up=tuple(tuple(runner_up.read(feature_kinds) for runner_up in others) for others in saved.runners_up),
        pruned=frozenset(saved.pruned),
        ids=tuple(saved.id),
        whole_rows=_read_arrays(whole_rows) if saved.whole_weight else None,
        algorithm=header.algorithm,
        criterion=header.criterion,
        missing=header.missing,
        mix=mix,
        smoothing=header.smoothing,
        shrinkage=header.shrinkage,
        prune_loss=header.prune_loss,
        forced_depth=header.forced_depth,
        validation=header.validation.read() if header.validation else None,
        notes=tuple(header.notes),
        is_edited=is_edited,
    )
    check_consistency(model)
    return model


def _read_arrays(saved: SavedTree) -> TreeArrays:
    require(bool(saved.parent), "the nodes are missing")
    arrays = (saved.split, saved.stop_reason, saved.weight, saved.statistics, saved.value)
    require(all(len(array) == len(saved.parent) for array in arrays), "the arrays of the tree differ in length")
    return TreeArrays(
        parent=np.array(saved.parent),
        split=np.array(saved.split),
        stop_reason=np.array(saved.stop_reason, dtype=object),
        weight=np.array(saved.weight),
        statistics=_read_matrix(saved.statistics, "statistics"),
        value=_read_matrix(saved.value, "values"),
    )


def _read_matrix(rows: list[list[float]], name: str) -> Floats:
    require(len(set(map(len, rows))) == 1, f"the {name} do not fit the target")
    return np.array(rows, dtype=float)
