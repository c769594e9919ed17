"""Exported SQL as a dbt model, built by dbt itself."""

import math

import pyarrow as pa
import pytest

import sqltree
from tests.dbt_projects import build

pytestmark = pytest.mark.slow

QUERY = """
    {# Leads that aren't new; see below. #}
    WITH known AS (SELECT * FROM {{ source('crm', 'leads') }})
    SELECT * FROM known {% if true %} WHERE id >= {{ var('first_id', 10) }} {% endif %}
"""


def test_a_model_reads_a_ref_a_source_or_a_query_of_them(tmp_path):
    leads = pa.table({"id": range(60), "x": [1.0, 2.0, 3.0] * 20, "y": ["no", "yes", "yes"] * 20})
    tree = sqltree.fit(leads, "y", features=["x"])
    sources = {"from_ref": "{{ ref('leads') }}", "from_source": "{{ source('crm', 'leads') }}", "from_query": QUERY}
    built = build(tmp_path, leads, {name: tree.to_sql(data) for name, data in sources.items()})
    expected = leads["y"].to_pylist()
    assert {name: rows["prediction"].to_pylist() for name, rows in built.items()} == {
        "from_ref": expected,
        "from_source": expected,
        "from_query": expected[10:],
    }


def test_a_model_takes_nan_in_a_parquet_source_for_missing(tmp_path):
    leads = pa.table({"id": range(60), "x": [1.0, 2.0, math.nan] * 20, "y": ["no", "yes", "no"] * 20})
    tree = sqltree.fit(leads, "y", features=["x"], missing="branch")
    built = build(tmp_path, leads, {"scores": tree.to_sql("{{ ref('leads') }}")})
    assert built["scores"]["prediction"].to_pylist() == leads["y"].to_pylist()


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_names_and_values_that_look_like_jinja_stay_text(tmp_path, algorithm):
    plans, labels = ["{{ 1/0 }}", "{% x", "{# y", "plain }} %}"], ["{{ a }}", "{% b", "{# c", "d"]
    leads = pa.table({"id": range(80), "{{ plan }}": plans * 20, "{% y": labels * 20})
    tree = sqltree.fit(leads, "{% y", features=["{{ plan }}"], algorithm=algorithm)
    model = tree.to_sql("{{ ref('leads') }}", keep=["id", "{{ plan }}"], proba=True, leaf=True)
    scores = build(tmp_path, leads, {"scores": model})["scores"]
    assert scores["prediction"].to_pylist() == labels * 20
    assert scores.column_names[1:-1] == ["{{ plan }}", "prediction", *(f"proba_{label}" for label in tree.classes)]
