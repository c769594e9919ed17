-- Generated: what sqltree.fit('penguins', 'species', max_depth=2, prune='none') runs.

-- Read a setting that would change the names of result columns.
SELECT
  *
FROM pragma_short_column_names;

-- Read a setting that would change the names of result columns.
SELECT
  *
FROM pragma_full_column_names;

-- Look for a half-read result, which would keep temporary tables from being dropped.
SELECT
  1
FROM sqlite_stmt
WHERE
  busy;

-- Check that the connection may create temporary tables.
SELECT
  1
FROM pragma_query_only
WHERE
  query_only;

-- Find out whether the source is a stored table, which is cheap to read again, or a view to copy.
SELECT
  1
FROM (
  SELECT
    *
  FROM sqlite_master
  UNION ALL
  SELECT
    *
  FROM sqlite_temp_master
) AS catalog
WHERE
  type = 'view' AND LOWER(name) = LOWER('penguins');

-- Get the names and types of the source's columns.
SELECT
  *
FROM "penguins" AS source
LIMIT 0;

-- Get the declared type of each column.
SELECT
  name,
  type
FROM PRAGMA_TABLE_XINFO('penguins');

-- Find out which kinds of value each column really holds.
SELECT
  GROUP_CONCAT(DISTINCT TYPEOF(source."species")),
  GROUP_CONCAT(DISTINCT TYPEOF(source."island")),
  GROUP_CONCAT(DISTINCT TYPEOF(source."flipper_length_mm")),
  GROUP_CONCAT(DISTINCT TYPEOF(source."body_mass_g"))
FROM (
  SELECT
    *
  FROM "penguins" AS source
) AS source;

-- Start a transaction, so that all queries see the source in one state.
SAVEPOINT sqltree_1;

-- Count the rows, and those that have a target.
SELECT
  COUNT(*) AS n,
  COUNT(y) AS labelled
FROM (
  SELECT
    CAST(source."species" AS TEXT) COLLATE BINARY AS y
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
    CAST(source."island" AS TEXT) COLLATE BINARY AS x0,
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
      CAST(source."species" AS TEXT) COLLATE BINARY AS y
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
      CAST(source."island" AS TEXT) COLLATE BINARY AS x0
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
CREATE TEMPORARY TABLE "sqltree_2" AS
WITH sqltree_training_0 AS (
  SELECT
    CAST(source."island" AS TEXT) COLLATE BINARY AS x0,
    source."flipper_length_mm" AS x1,
    source."body_mass_g" AS x2,
    CAST(source."species" AS TEXT) COLLATE BINARY AS y
  FROM "penguins" AS source
), sqltree_encoded_1 AS (
  SELECT
    CAST(COALESCE(y_codes.code, 0) - 1 AS INTEGER) AS y,
    CAST((
      CAST(COALESCE(x2_codes.code, 0) AS INTEGER) * 1
    ) | (
      CAST(COALESCE(x1_codes.code, 0) AS INTEGER) * 128
    ) | (
      CAST(COALESCE(x0_codes.code, 0) AS INTEGER) * 8192
    ) AS INTEGER) AS codes0
  FROM sqltree_training_0 AS r
  LEFT JOIN (
    SELECT
      CAST(column1 AS TEXT) AS known,
      CAST(column2 AS INTEGER) AS code
    FROM (
      VALUES
        ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2),
        ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1),
        ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3),
        ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2),
        ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1),
        ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3),
        ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2),
        ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1),
        ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3),
        ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2),
        ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1),
        ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3),
        ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2),
        ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1),
        ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3),
        ('Adelie', 1), ('Chinstrap', 2), ('Gentoo', 3), ('Adelie', 1), ('Chinstrap', 2)
    )
    LIMIT 3 + 0
  ) AS y_codes
    ON y = y_codes.known
  LEFT JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS known,
      CAST(column2 AS INTEGER) AS code
    FROM (
      VALUES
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
        (5800, 89), (5850, 90), (5950, 91), (6000, 92), (6050, 93), (6300, 94)
    )
    LIMIT 94
  ) AS x2_codes
    ON x2 = x2_codes.known
  LEFT JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS known,
      CAST(column2 AS INTEGER) AS code
    FROM (
      VALUES
        (172, 1), (174, 2), (176, 3), (178, 4), (179, 5), (180, 6), (181, 7), (182, 8),
        (183, 9), (184, 10), (185, 11), (186, 12), (187, 13), (188, 14), (189, 15), (190, 16),
        (191, 17), (192, 18), (193, 19), (194, 20), (195, 21), (196, 22), (197, 23), (198, 24),
        (199, 25), (200, 26), (201, 27), (202, 28), (203, 29), (205, 30), (206, 31), (207, 32),
        (208, 33), (209, 34), (210, 35), (211, 36), (212, 37), (213, 38), (214, 39), (215, 40),
        (216, 41), (217, 42), (218, 43), (219, 44), (220, 45), (221, 46), (222, 47), (223, 48),
        (224, 49), (225, 50), (226, 51), (228, 52), (229, 53), (230, 54), (231, 55), (172, 1),
        (174, 2), (176, 3), (178, 4), (179, 5), (180, 6), (181, 7), (182, 8), (183, 9),
        (184, 10), (185, 11), (186, 12), (187, 13), (188, 14), (189, 15), (190, 16), (191, 17),
        (192, 18), (193, 19), (194, 20), (195, 21), (196, 22), (197, 23), (198, 24), (199, 25)
    )
    LIMIT 55 + 0
  ) AS x1_codes
    ON x1 = x1_codes.known
  LEFT JOIN (
    SELECT
      CAST(column1 AS TEXT) AS known,
      CAST(column2 AS INTEGER) AS code
    FROM (
      VALUES
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3), ('Biscoe', 1), ('Dream', 2), ('Torgersen', 3),
        ('Biscoe', 1), ('Dream', 2)
    )
    LIMIT 3 + 0
  ) AS x0_codes
    ON x0 = x0_codes.known
)
SELECT
  *
FROM sqltree_encoded_1 AS stored;

-- End the transaction. From here on, only the working table is read.
RELEASE sqltree_1;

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
    CAST(node AS INTEGER) * 3 + y AS slot,
    codes0
  FROM sqltree_root_0
  WHERE
    node < 1
)
SELECT
  CAST(slot AS INTEGER) * 256 + (
    fields.first_bin + (
      (
        codes0 >> fields.shift
      ) & fields.mask
    )
  ) AS slot_bin,
  COUNT(*) AS weight
FROM sqltree_counted_1
CROSS JOIN (
  SELECT
    CAST(column1 AS INTEGER) AS word,
    CAST(column2 AS INTEGER) AS shift,
    CAST(column3 AS INTEGER) AS mask,
    CAST(column4 AS INTEGER) AS first_bin
  FROM (
    VALUES
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4)
  )
  LIMIT 3 + 0
) AS fields
GROUP BY
  1;

-- Route each row to its child node. `splits` says which code to read and what to compare it with, and `routes` gives
-- the child. While the tree grows, a row with a missing value joins both children, each with a share of its weight.
CREATE TEMPORARY TABLE "sqltree_3" AS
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
    (
      codes0 >> splits.shift
    ) & splits.mask AS code
  FROM sqltree_root_0 AS r
  CROSS JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS parent,
      CAST(column2 AS INTEGER) AS shift,
      CAST(column3 AS INTEGER) AS mask,
      CAST(column4 AS INTEGER) AS threshold,
      CAST(column5 AS INTEGER) AS first_key
    FROM (
      VALUES
        (0, 7, 63, 31, 2)
    )
    LIMIT 1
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
  CROSS JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS route_key,
      CAST(column2 AS INTEGER) AS child,
      CAST(column3 AS REAL) AS share
    FROM (
      VALUES
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358),
        (3, 0, 1.0), (4, 1, 1.0),
        (2, 0, 0.622807017543859698), (2, 1, 0.377192982456140358)
    )
    LIMIT 4 + 0
  ) AS routes
    ON r.route_key = routes.route_key
)
SELECT
  *
FROM sqltree_routed_3 AS stored;

-- Count the histograms of a level. `slot_bin` packs a node, a class and the bin of a feature.
WITH sqltree_counted_0 AS (
  SELECT
    CAST(node AS INTEGER) * 3 + y AS slot,
    w,
    codes0
  FROM "sqltree_3"
  WHERE
    node < 2
)
SELECT
  CAST(slot AS INTEGER) * 256 + (
    fields.first_bin + (
      (
        codes0 >> fields.shift
      ) & fields.mask
    )
  ) AS slot_bin,
  SUM(w) AS weight
FROM sqltree_counted_0
CROSS JOIN (
  SELECT
    CAST(column1 AS INTEGER) AS word,
    CAST(column2 AS INTEGER) AS shift,
    CAST(column3 AS INTEGER) AS mask,
    CAST(column4 AS INTEGER) AS first_bin
  FROM (
    VALUES
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60), (0, 13, 3, 0), (0, 7, 63, 4), (0, 0, 127, 60),
      (0, 13, 3, 0), (0, 7, 63, 4)
  )
  LIMIT 3 + 0
) AS fields
GROUP BY
  1;

-- Drop a temporary table that is no longer needed.
DROP TABLE IF EXISTS "sqltree_3";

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
    (
      codes0 >> splits.shift
    ) & splits.mask AS code
  FROM sqltree_root_0 AS r
  CROSS JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS parent,
      CAST(column2 AS INTEGER) AS shift,
      CAST(column3 AS INTEGER) AS mask,
      CAST(column4 AS INTEGER) AS threshold,
      CAST(column5 AS INTEGER) AS first_key
    FROM (
      VALUES
        (0, 7, 63, 31, 2)
    )
    LIMIT 1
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
  CROSS JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS route_key,
      CAST(column2 AS INTEGER) AS child
    FROM (
      VALUES
        (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1),
        (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2),
        (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1),
        (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1),
        (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2),
        (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1), (3, 1), (4, 2), (2, 1),
        (3, 1), (4, 2)
    )
    LIMIT 3 + 0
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
  CROSS JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS parent,
      CAST(column2 AS INTEGER) AS shift,
      CAST(column3 AS INTEGER) AS mask,
      CAST(column4 AS INTEGER) AS threshold,
      CAST(column5 AS INTEGER) AS first_key
    FROM (
      VALUES
        (1, 13, 3, -1, 2), (2, 13, 3, -1, 7)
    )
    LIMIT 2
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
  CROSS JOIN (
    SELECT
      CAST(column1 AS INTEGER) AS route_key,
      CAST(column2 AS INTEGER) AS child
    FROM (
      VALUES
        (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3),
        (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4),
        (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3),
        (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5),
        (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6),
        (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6), (3, 3), (4, 4), (5, 3), (8, 5), (9, 6), (10, 6),
        (3, 3), (4, 4)
    )
    LIMIT 6 + 0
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
DROP TABLE IF EXISTS "sqltree_2";
