package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var schema = []struct{ name, columns string }{
	{"lineitem", `l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INTEGER,
		l_quantity DECIMAL(15,2), l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2),
		l_returnflag VARCHAR, l_linestatus VARCHAR, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE,
		l_shipinstruct VARCHAR, l_shipmode VARCHAR, l_comment VARCHAR`},
	{"orders", `o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus VARCHAR, o_totalprice DECIMAL(15,2), o_orderdate DATE,
		o_orderpriority VARCHAR, o_clerk VARCHAR, o_shippriority INTEGER, o_comment VARCHAR`},
	{"part", `p_partkey BIGINT, p_name VARCHAR, p_mfgr VARCHAR, p_brand VARCHAR, p_type VARCHAR, p_size INTEGER,
		p_container VARCHAR, p_retailprice DECIMAL(15,2), p_comment VARCHAR`},
	{"partsupp", `ps_partkey BIGINT, ps_suppkey BIGINT, ps_availqty INTEGER, ps_supplycost DECIMAL(15,2), ps_comment VARCHAR`},
	{"supplier", `s_suppkey BIGINT, s_name VARCHAR, s_address VARCHAR, s_nationkey BIGINT, s_phone VARCHAR,
		s_acctbal DECIMAL(15,2), s_comment VARCHAR`},
	{"customer", `c_custkey BIGINT, c_name VARCHAR, c_address VARCHAR, c_nationkey BIGINT, c_phone VARCHAR,
		c_acctbal DECIMAL(15,2), c_mktsegment VARCHAR, c_comment VARCHAR`},
	{"nation", `n_nationkey BIGINT, n_name VARCHAR, n_regionkey BIGINT, n_comment VARCHAR`},
	{"region", `r_regionkey BIGINT, r_name VARCHAR, r_comment VARCHAR`},
}

// convert has DuckDB write the text's tables into directories under out, with its default settings.
func convert(duckdb, text, out string) error {
	var script strings.Builder
	copyTo := func(table, dir, file string) error {
		fmt.Fprintf(&script, "COPY %s TO %s;\n", table, quote(filepath.Join(out, dir, file)))
		return os.Mkdir(filepath.Join(out, dir), 0o755)
	}
	for _, t := range schema {
		fmt.Fprintf(&script, "CREATE TABLE %s (%s);\n", t.name, t.columns)
		fmt.Fprintf(&script, "COPY %s FROM %s (FORMAT csv, AUTO_DETECT false, HEADER false, DELIMITER '|', QUOTE '');\n",
			t.name, quote(filepath.Join(text, t.name)))
		if err := copyTo(t.name, t.name, "part-00000.parquet"); err != nil {
			return err
		}
	}
	if err := copyTo("lineitem", "lineitem-csv", "part-00000.csv"); err != nil {
		return err
	}
	cmd := exec.Command(duckdb, "-init", os.DevNull, "-bail", "-batch")
	cmd.Stdin = strings.NewReader(script.String())
	if message, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", duckdb, err, message)
	}
	return nil
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
