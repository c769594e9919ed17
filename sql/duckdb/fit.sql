-- Generated: what sqltree.fit('penguins', 'species', max_depth=2, prune='none') runs.

-- Look for an open transaction of the user's: only inside one do two statements get the same id.
SELECT
  TXID_CURRENT();

-- Look for an open transaction of the user's: only inside one do two statements get the same id.
SELECT
  TXID_CURRENT();

-- Read the settings that the fit may change, so that it can restore them.
SELECT
  CURRENT_SETTING('lock_configuration'),
  CURRENT_SETTING('preserve_insertion_order'),
  CURRENT_SETTING('preserve_identifier_case'),
  CURRENT_SETTING('max_expression_depth');

-- Read the settings that the fit may change, so that it can restore them.
SELECT
  CURRENT_SETTING('lock_configuration'),
  CURRENT_SETTING('preserve_insertion_order'),
  CURRENT_SETTING('enable_progress_bar'),
  CURRENT_SETTING('max_expression_depth');

-- Find out whether the source is a stored table, which is cheap to read again, or a view to copy.
SELECT
  1
FROM DUCKDB_TABLES()
WHERE
  LOWER(table_name) = LOWER('penguins')
  AND NOT EXISTS(
    SELECT
      1
    FROM DUCKDB_VIEWS()
    WHERE
      LOWER(view_name) = LOWER('penguins')
  );

-- Get the names and types of the source's columns.
SELECT
  *
FROM "penguins" AS source
LIMIT 0;

-- Start a transaction, so that all queries see the source in one state.
BEGIN;

-- Count the rows, and those that have a target.
SELECT
  COUNT(*) AS n,
  COUNT(y) AS labelled
FROM (
  SELECT
    CAST(source."species" AS TEXT) COLLATE "binary" AS y
  FROM "penguins" AS source
) AS training;

-- Count the NULLs of each feature, and find the range of each number.
SELECT
  COUNT(x0) AS x0,
  COUNT(x1) AS x1,
  COUNT(x2) AS x2,
  MIN(x1) AS x1_min,
  MAX(x1) AS x1_max,
  MIN(x2) AS x2_min,
  MAX(x2) AS x2_max
FROM (
  SELECT
    CAST(source."island" AS TEXT) COLLATE "binary" AS x0,
    source."flipper_length_mm" AS x1,
    source."body_mass_g" AS x2
  FROM "penguins" AS source
) AS training;

-- Read the settings that the fit may change, so that it can restore them.
SELECT
  CURRENT_SETTING('lock_configuration'),
  CURRENT_SETTING('perfect_ht_threshold');

-- Count the rows of each class.
SELECT
  0 AS part,
  q.*
FROM (
  SELECT
    y AS value,
    COUNT(*) AS weight
  FROM (
    SELECT
      CAST(source."species" AS TEXT) COLLATE "binary" AS y
    FROM "penguins" AS source
  ) AS training
  GROUP BY
    1
  LIMIT 2002
) AS q;

-- Count the distinct values of the features of one type. They become the bins.
SELECT
  0 AS part,
  q.*
FROM (
  SELECT
    x0 AS value,
    COUNT(*) AS weight
  FROM (
    SELECT
      CAST(source."island" AS TEXT) COLLATE "binary" AS x0
    FROM "penguins" AS source
  ) AS training
  GROUP BY
    1
  LIMIT 1002
) AS q;

-- Count the distinct values of the features of one type. They become the bins.
SELECT
  0 AS part,
  q.*
FROM (
  SELECT
    x1 AS value,
    COUNT(*) AS weight
  FROM (
    SELECT
      source."flipper_length_mm" AS x1
    FROM "penguins" AS source
  ) AS training
  GROUP BY
    1
) AS q
UNION ALL
SELECT
  1 AS part,
  q.*
FROM (
  SELECT
    x2 AS value,
    COUNT(*) AS weight
  FROM (
    SELECT
      source."body_mass_g" AS x2
    FROM "penguins" AS source
  ) AS training
  GROUP BY
    1
) AS q;

-- Encode: store each row's class index, with its bin codes packed into `codes0`.
CREATE TEMPORARY TABLE "sqltree_1" AS
WITH sqltree_training_0 AS (
  SELECT
    CAST(source."island" AS TEXT) COLLATE "binary" AS x0,
    source."flipper_length_mm" AS x1,
    source."body_mass_g" AS x2,
    CAST(source."species" AS TEXT) COLLATE "binary" AS y
  FROM "penguins" AS source
), sqltree_encoded_1 AS (
  SELECT
    CAST(COALESCE(LIST_POSITION(['Adelie', 'Chinstrap', 'Gentoo'], y), 0) - 1 AS SMALLINT) AS y,
    CAST((
      CAST(COALESCE(x2_codes.code, 0) AS BIGINT) * 1
    ) | (
      CAST(COALESCE(
        LIST_POSITION(
          '[172, 174, 176, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195, 196, 197, 198, 199, 200, 201, 202, 203, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215, 216, 217, 218, 219, 220, 221, 222, 223, 224, 225, 226, 228, 229, 230, 231]'::INT[],
          x1
        ),
        0
      ) AS BIGINT) * 128
    ) | (
      CAST(COALESCE(LIST_POSITION(['Biscoe', 'Dream', 'Torgersen'], x0), 0) AS BIGINT) * 8192
    ) AS INT) AS codes0
  FROM sqltree_training_0 AS r
  LEFT JOIN (
    SELECT
      UNNEST(
        '[2700, 2850, 2900, 2925, 2975, 3000, 3050, 3075, 3100, 3150, 3175, 3200, 3250, 3275, 3300, 3325, 3350, 3400, 3425, 3450, 3475, 3500, 3525, 3550, 3575, 3600, 3625, 3650, 3675, 3700, 3725, 3750, 3775, 3800, 3825, 3850, 3875, 3900, 3950, 3975, 4000, 4050, 4075, 4100, 4150, 4200, 4250, 4275, 4300, 4350, 4375, 4400, 4450, 4475, 4500, 4550, 4575, 4600, 4625, 4650, 4675, 4700, 4725, 4750, 4775, 4800, 4850, 4875, 4900, 4925, 4950, 4975, 5000, 5050, 5100, 5150, 5200, 5250, 5300, 5350, 5400, 5450, 5500, 5550, 5600, 5650, 5700, 5750, 5800, 5850, 5950, 6000, 6050, 6300]'::INT[]
      ) % 6301 AS known,
      UNNEST(
        '[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94]'::BIGINT[]
      ) AS code
  ) AS x2_codes
    ON x2 = x2_codes.known
)
SELECT
  *
FROM sqltree_encoded_1 AS stored;

-- End the transaction. From here on, only the working table is read.
COMMIT;

-- Count the classes in each node. This is done for the root before the tree grows, and for the finished tree with each
-- row in one branch.
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM "sqltree_1"
)
SELECT
  CAST(node AS UTINYINT) % 1 AS node,
  y,
  COUNT(*) AS weight
FROM sqltree_root_0
GROUP BY
  1,
  2;

-- Count the histograms of a level. `slot_bin` packs a node, a class and the bin of a feature.
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM "sqltree_1"
), sqltree_counted_1 AS (
  SELECT
    CAST(CAST(node AS INT) * 3 + y AS UTINYINT) % 3 AS slot,
    codes0
  FROM sqltree_root_0
  WHERE
    node < 1
)
SELECT
  CAST(slot AS BIGINT) * 256 + (
    CAST(fields.first_bin + (
      (
        codes0 >> fields.shift
      ) & fields.mask
    ) AS UTINYINT) % 155
  ) AS slot_bin,
  COUNT(*) AS weight
FROM sqltree_counted_1
CROSS JOIN (
  SELECT
    UNNEST('[0, 0, 0]'::BIGINT[]) % 1 AS word,
    UNNEST('[13, 7, 0]'::BIGINT[]) AS shift,
    UNNEST('[3, 63, 127]'::BIGINT[]) AS mask,
    UNNEST('[0, 4, 60]'::BIGINT[]) AS first_bin
) AS fields
GROUP BY
  slot,
  CAST(fields.first_bin + (
    (
      codes0 >> fields.shift
    ) & fields.mask
  ) AS UTINYINT) % 155;

-- Route each row to its child node. `splits` says which code to read and what to compare it with, and `routes` gives
-- the child. While the tree grows, a row with a missing value joins both children, each with a share of its weight.
CREATE TEMPORARY TABLE "sqltree_2" AS
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM "sqltree_1"
), sqltree_coded_1 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    (
      codes0 >> splits.shift
    ) & splits.mask AS code
  FROM sqltree_root_0 AS r
  JOIN (
    SELECT
      UNNEST('[0]'::BIGINT[]) % 1 AS parent,
      UNNEST('[7]'::BIGINT[]) AS shift,
      UNNEST('[63]'::BIGINT[]) AS mask,
      UNNEST('[31]'::BIGINT[]) AS threshold,
      UNNEST('[2]'::BIGINT[]) AS first_key
  ) AS splits
    ON r.node = splits.parent
), sqltree_keyed_2 AS (
  SELECT
    codes0,
    y,
    first_key + CASE WHEN threshold < 0 OR code = 0 THEN code WHEN code > threshold THEN 2 ELSE 1 END AS route_key
  FROM sqltree_coded_1
), sqltree_routed_3 AS (
  SELECT
    codes0,
    y,
    1 * share AS w,
    routes.child AS node
  FROM sqltree_keyed_2 AS r
  JOIN (
    SELECT
      UNNEST('[3, 4, 2, 2]'::BIGINT[]) % 5 AS route_key,
      UNNEST('[0, 1, 0, 1]'::INT[]) AS child,
      UNNEST('[1.0, 1.0, 0.6228070175438597, 0.37719298245614036]'::DOUBLE[]) AS share
  ) AS routes
    ON r.route_key = routes.route_key
)
SELECT
  *
FROM sqltree_routed_3 AS stored;

-- Count the histograms of a level. `slot_bin` packs a node, a class and the bin of a feature.
WITH sqltree_counted_0 AS (
  SELECT
    CAST(CAST(node AS INT) * 3 + y AS UTINYINT) % 6 AS slot,
    w,
    codes0
  FROM "sqltree_2"
  WHERE
    node < 2
)
SELECT
  CAST(slot AS BIGINT) * 256 + (
    CAST(fields.first_bin + (
      (
        codes0 >> fields.shift
      ) & fields.mask
    ) AS UTINYINT) % 155
  ) AS slot_bin,
  SUM(w) AS weight
FROM sqltree_counted_0
CROSS JOIN (
  SELECT
    UNNEST('[0, 0, 0]'::BIGINT[]) % 1 AS word,
    UNNEST('[13, 7, 0]'::BIGINT[]) AS shift,
    UNNEST('[3, 63, 127]'::BIGINT[]) AS mask,
    UNNEST('[0, 4, 60]'::BIGINT[]) AS first_bin
) AS fields
GROUP BY
  slot,
  CAST(fields.first_bin + (
    (
      codes0 >> fields.shift
    ) & fields.mask
  ) AS UTINYINT) % 155;

-- Drop a temporary table that is no longer needed.
DROP TABLE IF EXISTS "sqltree_2";

-- Count the classes in each node. This is done for the root before the tree grows, and for the finished tree with each
-- row in one branch.
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM "sqltree_1"
), sqltree_coded_1 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    (
      codes0 >> splits.shift
    ) & splits.mask AS code
  FROM sqltree_root_0 AS r
  JOIN (
    SELECT
      UNNEST('[0]'::BIGINT[]) % 1 AS parent,
      UNNEST('[7]'::BIGINT[]) AS shift,
      UNNEST('[63]'::BIGINT[]) AS mask,
      UNNEST('[31]'::BIGINT[]) AS threshold,
      UNNEST('[2]'::BIGINT[]) AS first_key
  ) AS splits
    ON r.node = splits.parent
), sqltree_keyed_2 AS (
  SELECT
    codes0,
    y,
    first_key + CASE WHEN threshold < 0 OR code = 0 THEN code WHEN code > threshold THEN 2 ELSE 1 END AS route_key
  FROM sqltree_coded_1
), sqltree_routed_3 AS (
  SELECT
    codes0,
    y,
    routes.child AS node
  FROM sqltree_keyed_2 AS r
  JOIN (
    SELECT
      UNNEST('[3, 4, 2]'::BIGINT[]) % 5 AS route_key,
      UNNEST('[1, 2, 1]'::INT[]) AS child
  ) AS routes
    ON r.route_key = routes.route_key
), sqltree_coded_4 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    (
      codes0 >> splits.shift
    ) & splits.mask AS code
  FROM sqltree_routed_3 AS r
  JOIN (
    SELECT
      UNNEST('[1, 2]'::BIGINT[]) % 3 AS parent,
      UNNEST('[13, 13]'::BIGINT[]) AS shift,
      UNNEST('[3, 3]'::BIGINT[]) AS mask,
      UNNEST('[-1, -1]'::BIGINT[]) AS threshold,
      UNNEST('[2, 7]'::BIGINT[]) AS first_key
  ) AS splits
    ON r.node = splits.parent
), sqltree_keyed_5 AS (
  SELECT
    codes0,
    y,
    first_key + CASE WHEN threshold < 0 OR code = 0 THEN code WHEN code > threshold THEN 2 ELSE 1 END AS route_key
  FROM sqltree_coded_4
), sqltree_routed_6 AS (
  SELECT
    codes0,
    y,
    routes.child AS node
  FROM sqltree_keyed_5 AS r
  JOIN (
    SELECT
      UNNEST('[3, 4, 5, 8, 9, 10]'::BIGINT[]) % 11 AS route_key,
      UNNEST('[3, 4, 3, 5, 6, 6]'::INT[]) AS child
  ) AS routes
    ON r.route_key = routes.route_key
)
SELECT
  CAST(node AS UTINYINT) % 7 AS node,
  y,
  COUNT(*) AS weight
FROM sqltree_routed_6
GROUP BY
  1,
  2;

-- Drop a temporary table that is no longer needed.
DROP TABLE IF EXISTS "sqltree_1";
