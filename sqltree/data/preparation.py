"""The first half of a fit or a ranking: from the user's data to the working table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from sqltree.data.codebooks import Binning, Codebook, make_codebooks
from sqltree.data.examples import Examples
from sqltree.data.gathering import gather, reads_in_place
from sqltree.data.outcomes import Classes, Outcome, find_outcome
from sqltree.engines.base import Engine
from sqltree.model.columns import Column, Role
from sqltree.sources.roles import ColumnRequest, Roles, assign_roles, columns_in
from sqltree.sources.source import attach


@dataclass(frozen=True)
class Described:
    """The examples, with all that is needed to encode them."""

    examples: Examples
    roles: Roles
    outcome: Outcome
    codebooks: list[Codebook]
    columns: tuple[Column, ...]
    sampled: bool

    @property
    def unit(self) -> float:
        """What one unit of a numeric target's sums is worth."""
        return 1.0 if isinstance(self.outcome, Classes) else self.outcome.unit


@contextmanager
def described(
    engine: Engine,
    data: object,
    request: ColumnRequest,
    task: str | None,
    binning: Binning,
    seed: int,
    held_data: object = None,
    where: str | None = None,
) -> Iterator[Described]:
    """Describe the data. Until the block ends, its tables are seen in one state."""
    source = attach(engine, data)
    roles = assign_roles(source, request, engine.dialect.name)
    used = {c.name: c.kind for c in roles.columns if c.role not in (Role.EXCLUDED, Role.UNSUPPORTED)}
    for name in used.keys() - roles.stated:
        source.check_type(name)
    if where is not None:
        columns_in(where, source, engine.dialect.name, "where")
    held = None if held_data is None else attach(engine, held_data, used)
    copied = engine.scratch and not reads_in_place(source, held)
    with ExitStack() as stack:
        stack.enter_context(engine.snapshot())
        for rows in [] if copied else filter(None, [source, held]):
            stack.enter_context(engine.watch(rows.table))
        examples = gather(engine, source, roles, request.target, held, where)
        engine.prepare_to_group(examples.rows)
        outcome = find_outcome(examples, task)
        if isinstance(outcome, Classes):
            binning = replace(binning, classes=len(outcome.values))
        codebooks, ids = make_codebooks(examples, roles, binning, seed)

        learned = {c.name: c for c in [*examples.inputs.values(), *ids, *(codebook.column for codebook in codebooks)]}
        if target := next((c for c in roles.columns if c.name == roles.target), None):
            distinct = len(outcome.values) if isinstance(outcome, Classes) else None
            null_share = examples.unlabelled / (examples.rows + examples.unlabelled)
            learned[target.name] = replace(target, distinct=distinct, null_share=null_share)
        columns = tuple(learned.get(column.name, column) for column in roles.columns)
        yield Described(examples, roles, outcome, codebooks, columns, binning.samples(examples.size))
