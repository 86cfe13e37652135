WITH sales AS (
  SELECT year(o_orderdate) AS order_year, l_extendedprice * (1 - l_discount) AS revenue, seller.n_name AS origin
  FROM part
  JOIN lineitem ON l_partkey = p_partkey
  JOIN supplier ON s_suppkey = l_suppkey
  JOIN orders ON o_orderkey = l_orderkey
  JOIN customer ON c_custkey = o_custkey
  JOIN nation buyer ON buyer.n_nationkey = c_nationkey
  JOIN nation seller ON seller.n_nationkey = s_nationkey
  JOIN region ON r_regionkey = buyer.n_regionkey
  WHERE r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
    AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31')
SELECT order_year, sum(CASE WHEN origin = 'BRAZIL' THEN revenue ELSE 0 END) / sum(revenue)
FROM sales
GROUP BY order_year
ORDER BY order_year
