WITH histories AS (
  SELECT count(o_orderkey) AS placed
  FROM customer
  LEFT JOIN orders ON o_custkey = c_custkey AND o_comment NOT LIKE '%special%requests%'
  GROUP BY c_custkey)
SELECT placed, count(*) AS customers
FROM histories
GROUP BY placed
ORDER BY customers DESC, placed DESC
