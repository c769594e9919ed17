-- Generated: tree.to_sql('penguins', dialect='postgres') for this tree.
--
-- Classification tree for species: 4 leaves, depth 2, 344 rows, cart with gini
--
-- node  condition (* leaf)                     rows  share  Adelie  Chinstrap  Gentoo  prediction
--    0  all rows                                344   100%   44.2%      19.8%   36.0%  Adelie
--    1  ├─ flipper_length_mm <= 206             214  62.3%   69.8%      29.4%    0.8%  Adelie
--    2  │  ├─ island in {Biscoe, Torgersen} *  96.2  28.0%   98.3%         0%    1.7%  Adelie
--    3  │  └─ island = Dream *                  118  34.3%   46.6%      53.4%      0%  Chinstrap
--    4  └─ flipper_length_mm > 206              130  37.7%    1.8%       3.9%   94.3%  Gentoo
--    5     ├─ island = Biscoe *                 122  35.6%      0%         0%    100%  Gentoo
--    6     └─ island in {Dream, Torgersen} *    7.4   2.1%   32.2%      67.8%      0%  Chinstrap

-- Score every row of the table.
SELECT
  *,
  COALESCE(
    CASE
      WHEN source."flipper_length_mm" <= 206 THEN CASE
        WHEN source."island" IN ('Biscoe', 'Torgersen') THEN 'Adelie'
        WHEN source."island" = 'Dream' THEN 'Chinstrap'
      END
      WHEN source."flipper_length_mm" > 206 THEN CASE
        WHEN source."island" = 'Biscoe' THEN 'Gentoo'
        WHEN source."island" IN ('Dream', 'Torgersen') THEN 'Chinstrap'
      END
    END /* or, for a missing or unseen value, a mix of the branches: */,
    CASE GREATEST(
        CAST((
          CASE
            WHEN source."flipper_length_mm" > 206 THEN 0
            ELSE CASE
              WHEN source."island" IN ('Biscoe', 'Torgersen') THEN CAST('0.9831388990156762' AS DOUBLE PRECISION)
              WHEN source."island" = 'Dream' THEN CAST('0.4661016949152542' AS DOUBLE PRECISION)
              ELSE CAST('0.6983704552898788' AS DOUBLE PRECISION)
            END * CASE
              WHEN source."flipper_length_mm" <= 206 THEN 1
              ELSE CAST('0.6228070175438597' AS DOUBLE PRECISION)
            END
          END + CASE
            WHEN source."flipper_length_mm" <= 206 THEN 0
            ELSE CASE
              WHEN source."island" = 'Biscoe' THEN CAST('0.0' AS DOUBLE PRECISION)
              WHEN source."island" IN ('Dream', 'Torgersen') THEN CAST('0.3222354340071344' AS DOUBLE PRECISION)
              ELSE CAST('0.018320713899405087' AS DOUBLE PRECISION)
            END * CASE
              WHEN source."flipper_length_mm" > 206 THEN 1
              ELSE CAST('0.37719298245614036' AS DOUBLE PRECISION)
            END
          END
        ) * CAST('1000000000000000.0' AS DOUBLE PRECISION) AS BIGINT) * 3 + 2,
        CAST((
          CASE
            WHEN source."flipper_length_mm" > 206 THEN 0
            ELSE CASE
              WHEN source."island" IN ('Biscoe', 'Torgersen') THEN CAST('0.0' AS DOUBLE PRECISION)
              WHEN source."island" = 'Dream' THEN CAST('0.5338983050847458' AS DOUBLE PRECISION)
              ELSE CAST('0.2940550278414674' AS DOUBLE PRECISION)
            END * CASE
              WHEN source."flipper_length_mm" <= 206 THEN 1
              ELSE CAST('0.6228070175438597' AS DOUBLE PRECISION)
            END
          END + CASE
            WHEN source."flipper_length_mm" <= 206 THEN 0
            ELSE CASE
              WHEN source."island" = 'Biscoe' THEN CAST('0.0' AS DOUBLE PRECISION)
              WHEN source."island" IN ('Dream', 'Torgersen') THEN CAST('0.6777645659928656' AS DOUBLE PRECISION)
              ELSE CAST('0.03853434288804759' AS DOUBLE PRECISION)
            END * CASE
              WHEN source."flipper_length_mm" > 206 THEN 1
              ELSE CAST('0.37719298245614036' AS DOUBLE PRECISION)
            END
          END
        ) * CAST('999999999000000.0' AS DOUBLE PRECISION) AS BIGINT) * 3 + 1,
        CAST((
          CASE
            WHEN source."flipper_length_mm" > 206 THEN 0
            ELSE CASE
              WHEN source."island" IN ('Biscoe', 'Torgersen') THEN CAST('0.01686110098432373' AS DOUBLE PRECISION)
              WHEN source."island" = 'Dream' THEN CAST('0.0' AS DOUBLE PRECISION)
              ELSE CAST('0.007574516868653782' AS DOUBLE PRECISION)
            END * CASE
              WHEN source."flipper_length_mm" <= 206 THEN 1
              ELSE CAST('0.6228070175438597' AS DOUBLE PRECISION)
            END
          END + CASE
            WHEN source."flipper_length_mm" <= 206 THEN 0
            ELSE CASE
              WHEN source."island" = 'Biscoe' THEN CAST('1.0' AS DOUBLE PRECISION)
              WHEN source."island" IN ('Dream', 'Torgersen') THEN CAST('0.0' AS DOUBLE PRECISION)
              ELSE CAST('0.9431449432125474' AS DOUBLE PRECISION)
            END * CASE
              WHEN source."flipper_length_mm" > 206 THEN 1
              ELSE CAST('0.37719298245614036' AS DOUBLE PRECISION)
            END
          END
        ) * CAST('999999998000000.0' AS DOUBLE PRECISION) AS BIGINT) * 3 + 0
      ) % 3 + 1
      WHEN 1 THEN 'Gentoo'
      WHEN 2 THEN 'Chinstrap'
      WHEN 3 THEN 'Adelie'
    END
  ) AS "prediction"
FROM "penguins" AS source;
