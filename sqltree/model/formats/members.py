"""The parts of a saved file that all format versions share. Each converts to and from its part of a `Model`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from msgspec import Struct, structs

from sqltree.model.columns import Column, Kind, Notation, Role
from sqltree.model.fitted import SizeScore, Validation
from sqltree.model.formats.values import (
    Count,
    Finite,
    Number,
    Text,
    Weight,
    Word,
    read_values,
    write_number,
    write_values,
)
from sqltree.model.splits import RunnerUp, Split
from sqltree.model.target import Target
from sqltree.options import Loss, Missing, Smoothing


class Saved(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """An object of the format. It has no fields but the declared ones, and may leave out those with a default."""


class SavedColumn(Saved):
    name: Text
    kind: Kind
    role: Role
    distinct: Count | None = None
    null_share: Weight | None = None
    notation: Notation | None = None

    @classmethod
    def write(cls, column: Column) -> Self:
        return cls(column.name, column.kind, column.role, column.distinct, column.null_share, column.notation)

    def read(self) -> Column:
        return Column(self.name, self.kind, self.role, self.distinct, self.null_share, self.notation)


class SavedTarget(Saved):
    name: Text
    kind: Kind
    is_expression: bool = False
    classes: list[Any] = []
    positive: Count | None = None
    class_weight: tuple[Weight, ...] | None = None
    costs: tuple[tuple[Finite, ...], ...] | None = None
    has_nulls: bool = False

    @classmethod
    def write(cls, target: Target) -> Self:
        saved = cls(*(getattr(target, name) for name in cls.__struct_fields__))
        return structs.replace(saved, classes=write_values(target.classes))

    def read(self) -> Target:
        classes = read_values(self.classes, self.kind, "the classes")
        return replace(Target(**structs.asdict(self)), classes=classes)


class SavedSplit(Saved):
    feature: Text
    cuts: list[Any] = []
    groups: list[list[Any]] = []
    missing: Count | None = None
    default: Count | None = None
    gain: Number = 0.0
    statistic: Number | None = None
    log_p: Number | None = None
    by_hand: bool = False

    @classmethod
    def write(cls, split: Split) -> Self:
        return cls(
            feature=split.feature,
            cuts=write_values(split.cuts),
            groups=[write_values(group) for group in split.groups],
            missing=split.missing,
            default=split.default,
            gain=write_number(split.gain),
            statistic=None if split.statistic is None else write_number(split.statistic),
            log_p=None if split.log_p is None else write_number(split.log_p),
            by_hand=split.by_hand,
        )

    def read(self, feature_kinds: Mapping[str, Kind]) -> Split:
        if self.feature not in feature_kinds:
            raise ValueError(f'"{self.feature}" is not one of the features')
        kind, description = feature_kinds[self.feature], f'the cuts and groups of "{self.feature}"'
        return Split(
            feature=self.feature,
            cuts=read_values(self.cuts, kind, description),
            groups=tuple(read_values(group, kind, description) for group in self.groups),
            missing=self.missing,
            default=self.default,
            gain=float(self.gain),
            statistic=None if self.statistic is None else float(self.statistic),
            log_p=None if self.log_p is None else float(self.log_p),
            by_hand=self.by_hand,
        )


class SavedRunnerUp(Saved):
    feature: Text
    condition: Text
    gain: Number
    split: SavedSplit | None = None

    @classmethod
    def write(cls, runner_up: RunnerUp) -> Self:
        split = SavedSplit.write(runner_up.split) if runner_up.split else None
        return cls(runner_up.feature, runner_up.condition, write_number(runner_up.gain), split)

    def read(self, feature_kinds: Mapping[str, Kind]) -> RunnerUp:
        runner_up = RunnerUp(self.feature, self.condition, float(self.gain))
        return runner_up.given_by(self.split.read(feature_kinds)) if self.split else runner_up


class SavedSize(Saved):
    n_leaves: Count
    training_loss: Number
    loss: Number
    standard_error: Number
    score: Number
    auc: Finite | None = None

    @classmethod
    def write(cls, size: SizeScore) -> Self:
        losses = write_number(size.training_loss), write_number(size.loss), write_number(size.standard_error)
        return cls(size.n_leaves, *losses, write_number(size.score), size.auc)

    def read(self) -> SizeScore:
        losses = float(self.training_loss), float(self.loss), float(self.standard_error)
        return SizeScore(self.n_leaves, *losses, float(self.score), self.auc)


class SavedValidation(Saved):
    method: Text
    loss_name: Text
    sizes: list[SavedSize]

    @classmethod
    def write(cls, validation: Validation) -> Self:
        return cls(validation.method, validation.loss_name, [SavedSize.write(size) for size in validation.sizes])

    def read(self) -> Validation:
        return Validation(self.method, self.loss_name, tuple(size.read() for size in self.sizes))


class SavedHeader(Saved, forbid_unknown_fields=False):
    """The members of a file that describe the fit as a whole. A user's tools may add members of their own."""

    target: SavedTarget
    columns: list[SavedColumn]
    algorithm: Word
    criterion: Word
    missing: Missing
    smoothing: Smoothing
    shrinkage: Weight
    prune_loss: Loss
    forced_depth: Count
    validation: SavedValidation | None
    notes: list[Text]
