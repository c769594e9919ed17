-- Generated: what sqltree.fit('penguins', 'species', max_depth=2, prune='none') runs.

-- Find out whether the source is a stored table, which is cheap to read again, or a view to copy.
EXPLAIN EXTENDED SELECT
  *
FROM `penguins`;

-- Get the names and types of the source's columns.
SELECT
  *
FROM `penguins` AS source
LIMIT 0;

-- Get the names and types of the source's columns.
SELECT
  *
FROM `penguins` AS source
LIMIT 0;

-- Take a checksum of the source. It must be the same before and after the source is read.
SELECT
  COUNT(*) AS n,
  SUM(
    PMOD(
      XXHASH64(source.`species`, source.`island`, source.`flipper_length_mm`, source.`body_mass_g`),
      2147483647
    )
  ) AS total
FROM `penguins` AS source;

-- Count the rows, and those that have a target.
SELECT
  COUNT(*) AS n,
  COUNT(y) AS labelled
FROM (
  SELECT
    CAST(source.`species` AS STRING) COLLATE UTF8_BINARY AS y
  FROM `penguins` AS source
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
    CAST(source.`island` AS STRING) COLLATE UTF8_BINARY AS x0,
    source.`flipper_length_mm` AS x1,
    source.`body_mass_g` AS x2
  FROM `penguins` AS source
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
      CAST(source.`species` AS STRING) COLLATE UTF8_BINARY AS y
    FROM `penguins` AS source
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
      CAST(source.`island` AS STRING) COLLATE UTF8_BINARY AS x0
    FROM `penguins` AS source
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
      source.`flipper_length_mm` AS x1
    FROM `penguins` AS source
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
      source.`body_mass_g` AS x2
    FROM `penguins` AS source
  ) AS training
  GROUP BY
    1
) AS q;

-- Encode: store each row's class index, with its bin codes packed into `codes0`.
CREATE TEMPORARY VIEW sqltree_2 AS WITH sqltree_training_0 AS (
  SELECT
    CAST(source.`island` AS STRING) COLLATE UTF8_BINARY AS x0,
    source.`flipper_length_mm` AS x1,
    source.`body_mass_g` AS x2,
    CAST(source.`species` AS STRING) COLLATE UTF8_BINARY AS y
  FROM `penguins` AS source
), sqltree_encoded_1 AS (
  SELECT
    CAST(COALESCE(ARRAY_POSITION(ARRAY('Adelie', 'Chinstrap', 'Gentoo'), y), 0) - 1 AS SMALLINT) AS y,
    CAST((
      CAST(COALESCE(x2_codes.code, 0) AS BIGINT) * 1
    ) | (
      CAST(COALESCE(
        ARRAY_POSITION(
          ARRAY(
            172, 174, 176, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195, 196, 197, 198, 199, 200, 201, 202, 203, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215, 216, 217, 218, 219, 220, 221, 222, 223, 224, 225, 226, 228, 229, 230, 231
          ),
          x1
        ),
        0
      ) AS BIGINT) * 128
    ) | (
      CAST(COALESCE(ARRAY_POSITION(ARRAY('Biscoe', 'Dream', 'Torgersen'), x0), 0) AS BIGINT) * 8192
    ) AS INT) AS codes0
  FROM sqltree_training_0 AS r
  LEFT JOIN VALUES
    (2700, 1), (2850, 2), (2900, 3), (2925, 4), (2975, 5), (3000, 6), (3050, 7), (3075, 8),
    (3100, 9), (3150, 10), (3175, 11), (3200, 12), (3250, 13), (3275, 14), (3300, 15), (3325, 16),
    (3350, 17), (3400, 18), (3425, 19), (3450, 20), (3475, 21), (3500, 22), (3525, 23), (3550, 24),
    (3575, 25), (3600, 26), (3625, 27), (3650, 28), (3675, 29), (3700, 30), (3725, 31), (3750, 32),
    (3775, 33), (3800, 34), (3825, 35), (3850, 36), (3875, 37), (3900, 38), (3950, 39), (3975, 40),
    (4000, 41), (4050, 42), (4075, 43), (4100, 44), (4150, 45), (4200, 46), (4250, 47), (4275, 48),
    (4300, 49), (4350, 50), (4375, 51), (4400, 52), (4450, 53), (4475, 54), (4500, 55), (4550, 56),
    (4575, 57), (4600, 58), (4625, 59), (4650, 60), (4675, 61), (4700, 62), (4725, 63), (4750, 64),
    (4775, 65), (4800, 66), (4850, 67), (4875, 68), (4900, 69), (4925, 70), (4950, 71), (4975, 72),
    (5000, 73), (5050, 74), (5100, 75), (5150, 76), (5200, 77), (5250, 78), (5300, 79), (5350, 80),
    (5400, 81), (5450, 82), (5500, 83), (5550, 84), (5600, 85), (5650, 86), (5700, 87), (5750, 88),
    (5800, 89), (5850, 90), (5950, 91), (6000, 92), (6050, 93), (6300, 94) AS x2_codes(known, code)
    ON x2 = x2_codes.known
)
SELECT
  *
FROM sqltree_encoded_1 AS stored;

-- Take a checksum of the source. It must be the same before and after the source is read.
SELECT
  COUNT(*) AS n,
  SUM(
    PMOD(
      XXHASH64(source.`species`, source.`island`, source.`flipper_length_mm`, source.`body_mass_g`),
      2147483647
    )
  ) AS total
FROM `penguins` AS source;

-- Count the classes in each node. This is done for the root before the tree grows, and for the finished tree with each
-- row in one branch.
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM `sqltree_2`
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
  FROM `sqltree_2`
), sqltree_counted_1 AS (
  SELECT
    CAST(node AS INT) * 3 + y AS slot,
    codes0
  FROM sqltree_root_0
  WHERE
    node < 1
)
SELECT
  CAST(slot AS BIGINT) * 256 + (
    fields.first_bin + (
      (
        SHIFTRIGHT(codes0, fields.shift)
      ) & fields.mask
    )
  ) AS slot_bin,
  COUNT(*) AS weight
FROM sqltree_counted_1
CROSS JOIN VALUES
  (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60) AS fields(word, shift, mask, first_bin)
GROUP BY
  1;

-- Route each row to its child node. `splits` says which code to read and what to compare it with, and `routes` gives
-- the child. While the tree grows, a row with a missing value joins both children, each with a share of its weight.
CREATE TEMPORARY VIEW sqltree_3 AS WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM `sqltree_2`
), sqltree_coded_1 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    (
      SHIFTRIGHT(codes0, splits.shift)
    ) & splits.mask AS code
  FROM sqltree_root_0 AS r
  JOIN VALUES
    (0, 7, 63, 31, 2) AS splits(parent, shift, mask, threshold, first_key)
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
  JOIN VALUES
    (3, 0, 1.0D), (4, 1, 1.0D),
    (2, 0, 0.6228070175438597D), (2, 1, 0.37719298245614036D) AS routes(route_key, child, share)
    ON r.route_key = routes.route_key
)
SELECT
  *
FROM sqltree_routed_3 AS stored;

-- Count the histograms of a level. `slot_bin` packs a node, a class and the bin of a feature.
WITH sqltree_counted_0 AS (
  SELECT
    CAST(node AS INT) * 3 + y AS slot,
    w,
    codes0
  FROM `sqltree_3`
  WHERE
    node < 2
)
SELECT
  CAST(slot AS BIGINT) * 256 + (
    fields.first_bin + (
      (
        SHIFTRIGHT(codes0, fields.shift)
      ) & fields.mask
    )
  ) AS slot_bin,
  SUM(w) AS weight
FROM sqltree_counted_0
CROSS JOIN VALUES
  (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60) AS fields(word, shift, mask, first_bin)
GROUP BY
  1;

-- Count the classes in each node. This is done for the root before the tree grows, and for the finished tree with each
-- row in one branch.
WITH sqltree_root_0 AS (
  SELECT
    *,
    0 AS node
  FROM `sqltree_2`
), sqltree_coded_1 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    (
      SHIFTRIGHT(codes0, splits.shift)
    ) & splits.mask AS code
  FROM sqltree_root_0 AS r
  JOIN VALUES
    (0, 7, 63, 31, 2) AS splits(parent, shift, mask, threshold, first_key)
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
  JOIN VALUES
    (3, 1), (4, 2), (2, 1) AS routes(route_key, child)
    ON r.route_key = routes.route_key
), sqltree_coded_4 AS (
  SELECT
    codes0,
    y,
    splits.first_key,
    splits.threshold,
    (
      SHIFTRIGHT(codes0, splits.shift)
    ) & splits.mask AS code
  FROM sqltree_routed_3 AS r
  JOIN VALUES
    (1, 13, 3, -1, 2), (2, 13, 3, -1, 7) AS splits(parent, shift, mask, threshold, first_key)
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
  JOIN VALUES
    (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6) AS routes(route_key, child)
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
