-- Generated: tree.to_sql('penguins', dialect='clickhouse') for this tree.
--
-- Classification tree for species: 4 leaves, depth 2, 344 rows, cart with gini
--
-- node  condition (* leaf)                      rows  share  Adelie  Chinstrap  Gentoo  prediction
--    0  all rows                                 344   100%   44.2%      19.8%   36.0%  Adelie
--    1  ├─ flipper_length_mm <= 206 or missing   215  62.5%   69.8%      29.3%    0.9%  Adelie
--    2  │  ├─ island in {Biscoe, Torgersen} *     97  28.2%   97.9%         0%    2.1%  Adelie
--    3  │  └─ island = Dream *                   118  34.3%   46.6%      53.4%      0%  Chinstrap
--    4  └─ flipper_length_mm > 206               129  37.5%    1.6%       3.9%   94.6%  Gentoo
--    5     ├─ island = Biscoe *                  122  35.5%      0%         0%    100%  Gentoo
--    6     └─ island in {Dream, Torgersen} *       7   2.0%   28.6%      71.4%      0%  Chinstrap

-- Score every row of the table.
-- Classification tree for species: 4 leaves, depth 2, 344 rows, cart with gini
SELECT
  source.*,
  CASE
    WHEN source."flipper_length_mm" > 206 THEN CASE
      WHEN source."island" IN ('Dream', 'Torgersen') THEN 'Chinstrap' -- leaf 6: 7 rows, Chinstrap rate 0.714
      ELSE 'Gentoo' -- leaf 5: 122 rows, Gentoo rate 1
    END
    WHEN source."island" IN ('Biscoe', 'Torgersen') THEN 'Adelie' -- leaf 2: 97 rows, Adelie rate 0.979
    ELSE 'Chinstrap' -- leaf 3: 118 rows, Chinstrap rate 0.534
  END AS "prediction"
FROM "penguins" AS source;
