-- Generated: tree.to_sql('penguins', dialect='spark') for this tree.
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
      WHEN source.`flipper_length_mm` <= 206 THEN CASE
        WHEN source.`island` IN ('Biscoe', 'Torgersen') THEN 'Adelie'
        WHEN source.`island` = 'Dream' THEN 'Chinstrap'
      END
      WHEN source.`flipper_length_mm` > 206 THEN CASE
        WHEN source.`island` = 'Biscoe' THEN 'Gentoo'
        WHEN source.`island` IN ('Dream', 'Torgersen') THEN 'Chinstrap'
      END
    END /* or, for a missing or unseen value, a mix of the branches: */,
    ELEMENT_AT(
      ARRAY('Gentoo', 'Chinstrap', 'Adelie'),
      CAST(GREATEST(
        CAST((
          CASE
            WHEN source.`flipper_length_mm` > 206 THEN 0
            ELSE CASE
              WHEN source.`island` IN ('Biscoe', 'Torgersen') THEN 0.9831388990156762e0
              WHEN source.`island` = 'Dream' THEN 0.4661016949152542e0
              ELSE 0.6983704552898788e0
            END * CASE WHEN source.`flipper_length_mm` <= 206 THEN 1 ELSE 0.6228070175438597e0 END
          END + CASE
            WHEN source.`flipper_length_mm` <= 206 THEN 0
            ELSE CASE
              WHEN source.`island` = 'Biscoe' THEN 0.0e0
              WHEN source.`island` IN ('Dream', 'Torgersen') THEN 0.3222354340071344e0
              ELSE 0.018320713899405087e0
            END * CASE WHEN source.`flipper_length_mm` > 206 THEN 1 ELSE 0.37719298245614036e0 END
          END
        ) * 1000000000000000.0e0 AS BIGINT) * 3 + 2,
        CAST((
          CASE
            WHEN source.`flipper_length_mm` > 206 THEN 0
            ELSE CASE
              WHEN source.`island` IN ('Biscoe', 'Torgersen') THEN 0.0e0
              WHEN source.`island` = 'Dream' THEN 0.5338983050847458e0
              ELSE 0.2940550278414674e0
            END * CASE WHEN source.`flipper_length_mm` <= 206 THEN 1 ELSE 0.6228070175438597e0 END
          END + CASE
            WHEN source.`flipper_length_mm` <= 206 THEN 0
            ELSE CASE
              WHEN source.`island` = 'Biscoe' THEN 0.0e0
              WHEN source.`island` IN ('Dream', 'Torgersen') THEN 0.6777645659928656e0
              ELSE 0.03853434288804759e0
            END * CASE WHEN source.`flipper_length_mm` > 206 THEN 1 ELSE 0.37719298245614036e0 END
          END
        ) * 999999999000000.0e0 AS BIGINT) * 3 + 1,
        CAST((
          CASE
            WHEN source.`flipper_length_mm` > 206 THEN 0
            ELSE CASE
              WHEN source.`island` IN ('Biscoe', 'Torgersen') THEN 0.01686110098432373e0
              WHEN source.`island` = 'Dream' THEN 0.0e0
              ELSE 0.007574516868653782e0
            END * CASE WHEN source.`flipper_length_mm` <= 206 THEN 1 ELSE 0.6228070175438597e0 END
          END + CASE
            WHEN source.`flipper_length_mm` <= 206 THEN 0
            ELSE CASE
              WHEN source.`island` = 'Biscoe' THEN 1.0e0
              WHEN source.`island` IN ('Dream', 'Torgersen') THEN 0.0e0
              ELSE 0.9431449432125474e0
            END * CASE WHEN source.`flipper_length_mm` > 206 THEN 1 ELSE 0.37719298245614036e0 END
          END
        ) * 999999998000000.0e0 AS BIGINT) * 3 + 0
      ) % 3 + 1 AS INT)
    )
  ) AS `prediction`
FROM `penguins` AS source;
