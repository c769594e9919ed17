site_name: sqltree
site_description: Decision trees that are learned inside a SQL database and compile to SQL
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

nav:
  - index.md
  - tutorial.md
  - Recipes:
      - recipes/churn.md
      - recipes/credit.md
      - recipes/claims.md
      - recipes/dbt.md
      - recipes/postgres.md
      - recipes/spark.md
      - recipes/boosting.md
  - Bring your data:
      - data.md
      - engines.md
      - missing-values.md
      - weights.md
  - Get the tree that you want:
      - pruning.md
      - constraints.md
      - rates.md
      - algorithms.md
      - ensembles.md
      - importing.md
  - Use the tree:
      - reading.md
      - scoring.md
      - dialects.md
  - Look up:
      - Reference: api.md
      - command-line.md
      - scikit-learn.md
      - limits.md
      - saved-format.md
      - performance.md
      - architecture.md
