package tpch

import (
	"context"
	"time"

	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/jsonio"
	"github.com/iskra-go/iskra/parquetio"
)

// A Lineitem is a whole row of the largest table. Its dates are times, except
// on the way to JSON, where a time would be written with its hour.
type Lineitem[Date time.Time | string] struct {
	Order       int64   `csv:"l_orderkey" json:"l_orderkey" parquet:"l_orderkey"`
	Part        int64   `csv:"l_partkey" json:"l_partkey" parquet:"l_partkey"`
	Supplier    int64   `csv:"l_suppkey" json:"l_suppkey" parquet:"l_suppkey"`
	Number      int32   `csv:"l_linenumber" json:"l_linenumber" parquet:"l_linenumber"`
	Quantity    float64 `csv:"l_quantity" json:"l_quantity" parquet:"l_quantity,decimal(2:15)"`
	Price       float64 `csv:"l_extendedprice" json:"l_extendedprice" parquet:"l_extendedprice,decimal(2:15)"`
	Discount    float64 `csv:"l_discount" json:"l_discount" parquet:"l_discount,decimal(2:15)"`
	Tax         float64 `csv:"l_tax" json:"l_tax" parquet:"l_tax,decimal(2:15)"`
	Flag        string  `csv:"l_returnflag" json:"l_returnflag" parquet:"l_returnflag"`
	Status      string  `csv:"l_linestatus" json:"l_linestatus" parquet:"l_linestatus"`
	Shipped     Date    `csv:"l_shipdate" json:"l_shipdate" parquet:"l_shipdate,date"`
	Committed   Date    `csv:"l_commitdate" json:"l_commitdate" parquet:"l_commitdate,date"`
	Received    Date    `csv:"l_receiptdate" json:"l_receiptdate" parquet:"l_receiptdate,date"`
	Instruction string  `csv:"l_shipinstruct" json:"l_shipinstruct" parquet:"l_shipinstruct"`
	Mode        string  `csv:"l_shipmode" json:"l_shipmode" parquet:"l_shipmode"`
	Comment     string  `csv:"l_comment" json:"l_comment" parquet:"l_comment"`
}

// CSVToParquet converts lineitem from CSV to Parquet, in the directory out.
func CSVToParquet(ctx context.Context, db DB, out string) error {
	lines := csvio.Read[Lineitem[time.Time]](db.App, db.Dir+"/lineitem-csv")
	return parquetio.Write(ctx, lines, out)
}

// ParquetToJSON converts lineitem from Parquet to JSON Lines, in the directory out.
func ParquetToJSON(ctx context.Context, db DB, out string) error {
	return jsonio.Write(ctx, read[Lineitem[string]](db, "lineitem"), out)
}
