-- Generated: tree.to_sql('penguins', dialect='sqlite') for this tree.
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
        WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Biscoe', 'Torgersen') THEN 'Adelie'
        WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Dream' THEN 'Chinstrap'
      END
      WHEN source."flipper_length_mm" > 206 THEN CASE
        WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Biscoe' THEN 'Gentoo'
        WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Dream', 'Torgersen') THEN 'Chinstrap'
      END
    END /* or, for a missing or unseen value, a mix of the branches: */,
    CASE MAX(
        CAST((
          CASE
            WHEN source."flipper_length_mm" > 206 THEN 0
            ELSE CASE
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Biscoe', 'Torgersen') THEN 9.83138899015676193e-01
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Dream' THEN 4.66101694915254217e-01
              ELSE 6.98370455289878844e-01
            END * CASE WHEN source."flipper_length_mm" <= 206 THEN 1 ELSE 6.22807017543859698e-01 END
          END + CASE
            WHEN source."flipper_length_mm" <= 206 THEN 0
            ELSE CASE
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Biscoe' THEN 0.0
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Dream', 'Torgersen') THEN 3.22235434007134391e-01
              ELSE 1.83207138994050875e-02
            END * CASE WHEN source."flipper_length_mm" > 206 THEN 1 ELSE 3.77192982456140358e-01 END
          END
        ) * 1000000000000000.0 AS INTEGER) * 3 + 2,
        CAST((
          CASE
            WHEN source."flipper_length_mm" > 206 THEN 0
            ELSE CASE
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Biscoe', 'Torgersen') THEN 0.0
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Dream' THEN 5.33898305084745783e-01
              ELSE 2.94055027841467420e-01
            END * CASE WHEN source."flipper_length_mm" <= 206 THEN 1 ELSE 6.22807017543859698e-01 END
          END + CASE
            WHEN source."flipper_length_mm" <= 206 THEN 0
            ELSE CASE
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Biscoe' THEN 0.0
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Dream', 'Torgersen') THEN 6.77764565992865609e-01
              ELSE 3.85343428880475930e-02
            END * CASE WHEN source."flipper_length_mm" > 206 THEN 1 ELSE 3.77192982456140358e-01 END
          END
        ) * 999999999000000.0 AS INTEGER) * 3 + 1,
        CAST((
          CASE
            WHEN source."flipper_length_mm" > 206 THEN 0
            ELSE CASE
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Biscoe', 'Torgersen') THEN 1.68611009843237306e-02
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Dream' THEN 0.0
              ELSE 7.57451686865378161e-03
            END * CASE WHEN source."flipper_length_mm" <= 206 THEN 1 ELSE 6.22807017543859698e-01 END
          END + CASE
            WHEN source."flipper_length_mm" <= 206 THEN 0
            ELSE CASE
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY = 'Biscoe' THEN 1.0
              WHEN CAST(source."island" AS TEXT) COLLATE BINARY IN ('Dream', 'Torgersen') THEN 0.0
              ELSE 9.43144943212547382e-01
            END * CASE WHEN source."flipper_length_mm" > 206 THEN 1 ELSE 3.77192982456140358e-01 END
          END
        ) * 999999998000000.0 AS INTEGER) * 3 + 0
      ) % 3 + 1
      WHEN 1 THEN 'Gentoo'
      WHEN 2 THEN 'Chinstrap'
      WHEN 3 THEN 'Adelie'
    END
  ) AS "prediction"
FROM "penguins" AS source;
