-- Generated: what sqltree.fit('penguins', 'species', max_depth=2, prune='none') runs.

-- Read the settings that the queries depend on. The driver then sets those that differ.
SELECT
  name,
  value,
  TIMEZONE() AS zone
FROM system.settings
WHERE
  name IN (
    'readonly',
    'prefer_column_name_to_alias',
    'join_use_nulls',
    'aggregate_functions_null_for_empty',
    'cast_keep_nullable',
    'use_variant_as_common_type',
    'enable_positional_arguments',
    'group_by_use_nulls',
    'transform_null_in',
    'empty_result_for_aggregation_by_empty_set',
    'max_query_size',
    'max_ast_elements',
    'max_expanded_ast_elements',
    'output_format_arrow_string_as_string',
    'output_format_arrow_low_cardinality_as_dictionary',
    'output_format_arrow_date_as_uint16',
    'insert_null_as_default',
    'read_overflow_mode',
    'group_by_overflow_mode',
    'sort_overflow_mode',
    'result_overflow_mode',
    'timeout_overflow_mode',
    'join_overflow_mode'
  );

-- Give the queries the meaning that they have in standard SQL.
SET prefer_column_name_to_alias = 1, join_use_nulls = 1, aggregate_functions_null_for_empty = 1, cast_keep_nullable = 1, use_variant_as_common_type = 0, enable_positional_arguments = 1, group_by_use_nulls = 0, transform_null_in = 0, empty_result_for_aggregation_by_empty_set = 0;

-- Check that a temporary table can be created and read.
CREATE TEMPORARY TABLE "sqltree_1" ENGINE = Memory AS SELECT
  *
FROM (
  SELECT
    1 AS probe
) AS stored;

-- Check that a temporary table can be created and read.
SELECT
  *
FROM "sqltree_1";

-- Drop a temporary table that is no longer needed.
DROP TEMPORARY TABLE IF EXISTS "sqltree_1";

-- Find out whether the source is a stored table, which is cheap to read again, or a view to copy.
SELECT
  engine,
  partition_key,
  sorting_key,
  comment,
  engine_full LIKE '% TTL %' AS has_ttl
FROM system.tables
WHERE
  name = 'penguins'
  AND (
    database = currentDatabase() OR (
      is_temporary AND TRUE
    )
  )
ORDER BY
  is_temporary DESC;

-- Get the names and types of the source's columns.
SELECT
  *
FROM (
  SELECT
    *
  FROM (
    SELECT
      *
    FROM "penguins" AS source
  ) AS own
  SETTINGS join_use_nulls = '0', prefer_column_name_to_alias = '0', cast_keep_nullable = '0', aggregate_functions_null_for_empty = '0', use_variant_as_common_type = '1'
) AS described
LIMIT 0;

-- Get the names and types of the source's columns.
SELECT
  *
FROM (
  SELECT
    *
  FROM (
    SELECT
      *
    FROM "penguins" AS source
  ) AS own
  SETTINGS join_use_nulls = '0', prefer_column_name_to_alias = '0', cast_keep_nullable = '0', aggregate_functions_null_for_empty = '0', use_variant_as_common_type = '1'
) AS described
LIMIT 0;

-- Take a checksum of the source. It must be the same before and after the source is read.
SELECT
  COUNT(*) AS n,
  SUM(
    intHash64(
      cityHash64(
        COALESCE(cityHash64(source."species"), 0),
        COALESCE(cityHash64(source."island"), 0),
        COALESCE(cityHash64(source."flipper_length_mm"), 0),
        COALESCE(cityHash64(source."body_mass_g"), 0)
      )
    ) % 2147483647
  ) AS total
FROM "penguins" AS source;

-- Count the rows, and those that have a target.
SELECT
  COUNT(*) AS n,
  COUNT(y) AS labelled
FROM (
  SELECT
    CAST(source."species" AS Nullable(String)) AS y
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
    CAST(source."island" AS Nullable(String)) AS x0,
    source."flipper_length_mm" AS x1,
    source."body_mass_g" AS x2
  FROM "penguins" AS source
) AS training;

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
      CAST(source."species" AS Nullable(String)) AS y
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
      CAST(source."island" AS Nullable(String)) AS x0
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
CREATE TEMPORARY TABLE "sqltree_2" ENGINE = Memory AS WITH sqltree_training_0 AS (
  SELECT
    CAST(source."island" AS Nullable(String)) AS x0,
    source."flipper_length_mm" AS x1,
    source."body_mass_g" AS x2,
    CAST(source."species" AS Nullable(String)) AS y
  FROM "penguins" AS source
), sqltree_encoded_1 AS (
  SELECT
    CAST(COALESCE(
      transform(y, ['Adelie', 'Chinstrap', 'Gentoo'], CAST([1, 2, 3] AS Array(Int64)), 0),
      0
    ) - 1 AS Int16) AS y,
    CAST(bitOr(
      bitOr(
        (
          CAST(COALESCE(x2_codes.code, 0) AS Int64) * 1
        ),
        (
          CAST(COALESCE(x1_codes.code, 0) AS Int64) * 128
        )
      ),
      (
        CAST(COALESCE(
          transform(x0, ['Biscoe', 'Dream', 'Torgersen'], CAST([1, 2, 3] AS Array(Int64)), 0),
          0
        ) AS Int64) * 8192
      )
    ) AS Int32) AS codes0
  FROM sqltree_training_0 AS r
  LEFT JOIN (
    SELECT
      known,
      code
    FROM system.one
    ARRAY JOIN CAST([
      2700, 2850, 2900, 2925, 2975, 3000, 3050, 3075, 3100, 3150, 3175, 3200, 3250, 3275, 3300, 3325, 3350, 3400, 3425, 3450, 3475, 3500, 3525, 3550, 3575, 3600, 3625, 3650, 3675, 3700, 3725, 3750, 3775, 3800, 3825, 3850, 3875, 3900, 3950, 3975, 4000, 4050, 4075, 4100, 4150, 4200, 4250, 4275, 4300, 4350, 4375, 4400, 4450, 4475, 4500, 4550, 4575, 4600, 4625, 4650, 4675, 4700, 4725, 4750, 4775, 4800, 4850, 4875, 4900, 4925, 4950, 4975, 5000, 5050, 5100, 5150, 5200, 5250, 5300, 5350, 5400, 5450, 5500, 5550, 5600, 5650, 5700, 5750, 5800, 5850, 5950, 6000, 6050, 6300
    ] AS Array(Int64)) AS known,
      CAST([
        1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94
      ] AS Array(Int64)) AS code
  ) AS x2_codes
    ON x2 = x2_codes.known
  LEFT JOIN (
    SELECT
      known,
      code
    FROM system.one
    ARRAY JOIN CAST([
      172, 174, 176, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195, 196, 197, 198, 199, 200, 201, 202, 203, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215, 216, 217, 218, 219, 220, 221, 222, 223, 224, 225, 226, 228, 229, 230, 231
    ] AS Array(Int64)) AS known,
      CAST([
        1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55
      ] AS Array(Int64)) AS code
  ) AS x1_codes
    ON x1 = x1_codes.known
)
SELECT
  *
FROM sqltree_encoded_1 AS stored;

-- Take a checksum of the source. It must be the same before and after the source is read.
SELECT
  COUNT(*) AS n,
  SUM(
    intHash64(
      cityHash64(
        COALESCE(cityHash64(source."species"), 0),
        COALESCE(cityHash64(source."island"), 0),
        COALESCE(cityHash64(source."flipper_length_mm"), 0),
        COALESCE(cityHash64(source."body_mass_g"), 0)
      )
    ) % 2147483647
  ) AS total
FROM "penguins" AS source;

-- Count the classes in each node. This is done for the root before the tree grows, and for the finished tree with each
-- row in one branch.
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM "sqltree_2"
)
SELECT
  node AS node,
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
  FROM "sqltree_2"
), sqltree_counted_1 AS (
  SELECT
    CAST(node AS Int32) * 3 + y AS slot,
    codes0
  FROM sqltree_root_0
  WHERE
    node < 1
)
SELECT
  CAST(slot AS Int64) * 256 + bin AS slot_bin,
  sum0
FROM (
  SELECT
    slot,
    bin,
    sum0
  FROM (
    SELECT
      slot,
      arrayConcat(sumResample(0, 4, 1)(assumeNotNull(1), assumeNotNull(bitAnd((
        bitShiftRight(codes0, 13)
      ), 3))), sumResample(0, 56, 1)(assumeNotNull(1), assumeNotNull(bitAnd((
        bitShiftRight(codes0, 7)
      ), 63))), sumResample(0, 95, 1)(assumeNotNull(1), assumeNotNull(bitAnd((
        bitShiftRight(codes0, 0)
      ), 127)))) AS sums0
    FROM sqltree_counted_1
    GROUP BY
      slot
  ) AS by_slot
  ARRAY JOIN range(155) AS bin,
    sums0 AS sum0
  WHERE
    sum0 > 0
  SETTINGS aggregate_functions_null_for_empty = 0
) AS bins;

-- Route each row to its child node. `splits` says which code to read and what to compare it with, and `routes` gives
-- the child. While the tree grows, a row with a missing value joins both children, each with a share of its weight.
CREATE TEMPORARY TABLE "sqltree_3" ENGINE = Memory AS WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM "sqltree_2"
), sqltree_coded_1 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    bitAnd((
      bitShiftRight(codes0, splits.shift)
    ), splits.mask) AS code
  FROM sqltree_root_0 AS r
  JOIN (
    SELECT
      parent,
      shift,
      mask,
      threshold,
      first_key
    FROM system.one
    ARRAY JOIN CAST([0] AS Array(Int64)) AS parent,
      CAST([7] AS Array(Int64)) AS shift,
      CAST([63] AS Array(Int64)) AS mask,
      CAST([31] AS Array(Int64)) AS threshold,
      CAST([2] AS Array(Int64)) AS first_key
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
      route_key,
      child,
      share
    FROM system.one
    ARRAY JOIN CAST([3, 4, 2, 2] AS Array(Int64)) AS route_key,
      CAST([0, 1, 0, 1] AS Array(Int32)) AS child,
      [1.0, 1.0, 0.6228070175438597, 0.37719298245614036] AS share
  ) AS routes
    ON r.route_key = routes.route_key
)
SELECT
  *
FROM sqltree_routed_3 AS stored;

-- Count the histograms of a level. `slot_bin` packs a node, a class and the bin of a feature.
WITH sqltree_counted_0 AS (
  SELECT
    CAST(node AS Int32) * 3 + y AS slot,
    w,
    codes0
  FROM "sqltree_3"
  WHERE
    node < 2
)
SELECT
  CAST(slot AS Int64) * 256 + bin AS slot_bin,
  sum0
FROM (
  SELECT
    slot,
    bin,
    sum0
  FROM (
    SELECT
      slot,
      arrayConcat(sumResample(0, 4, 1)(assumeNotNull(w), assumeNotNull(bitAnd((
        bitShiftRight(codes0, 13)
      ), 3))), sumResample(0, 56, 1)(assumeNotNull(w), assumeNotNull(bitAnd((
        bitShiftRight(codes0, 7)
      ), 63))), sumResample(0, 95, 1)(assumeNotNull(w), assumeNotNull(bitAnd((
        bitShiftRight(codes0, 0)
      ), 127)))) AS sums0
    FROM sqltree_counted_0
    GROUP BY
      slot
  ) AS by_slot
  ARRAY JOIN range(155) AS bin,
    sums0 AS sum0
  WHERE
    sum0 > 0
  SETTINGS aggregate_functions_null_for_empty = 0
) AS bins;

-- Drop a temporary table that is no longer needed.
DROP TEMPORARY TABLE IF EXISTS "sqltree_3";

-- Count the classes in each node. This is done for the root before the tree grows, and for the finished tree with each
-- row in one branch.
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM "sqltree_2"
), sqltree_coded_1 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    bitAnd((
      bitShiftRight(codes0, splits.shift)
    ), splits.mask) AS code
  FROM sqltree_root_0 AS r
  JOIN (
    SELECT
      parent,
      shift,
      mask,
      threshold,
      first_key
    FROM system.one
    ARRAY JOIN CAST([0] AS Array(Int64)) AS parent,
      CAST([7] AS Array(Int64)) AS shift,
      CAST([63] AS Array(Int64)) AS mask,
      CAST([31] AS Array(Int64)) AS threshold,
      CAST([2] AS Array(Int64)) AS first_key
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
      route_key,
      child
    FROM system.one
    ARRAY JOIN CAST([3, 4, 2] AS Array(Int64)) AS route_key,
      CAST([1, 2, 1] AS Array(Int32)) AS child
  ) AS routes
    ON r.route_key = routes.route_key
), sqltree_coded_4 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    bitAnd((
      bitShiftRight(codes0, splits.shift)
    ), splits.mask) AS code
  FROM sqltree_routed_3 AS r
  JOIN (
    SELECT
      parent,
      shift,
      mask,
      threshold,
      first_key
    FROM system.one
    ARRAY JOIN CAST([1, 2] AS Array(Int64)) AS parent,
      CAST([13, 13] AS Array(Int64)) AS shift,
      CAST([3, 3] AS Array(Int64)) AS mask,
      CAST([-1, -1] AS Array(Int64)) AS threshold,
      CAST([2, 7] AS Array(Int64)) AS first_key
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
      route_key,
      child
    FROM system.one
    ARRAY JOIN CAST([3, 4, 5, 8, 9, 10] AS Array(Int64)) AS route_key,
      CAST([3, 4, 3, 5, 6, 6] AS Array(Int32)) AS child
  ) AS routes
    ON r.route_key = routes.route_key
)
SELECT
  node AS node,
  y,
  COUNT(*) AS weight
FROM sqltree_routed_6
GROUP BY
  1,
  2;

-- Drop a temporary table that is no longer needed.
DROP TEMPORARY TABLE IF EXISTS "sqltree_2";
