// Large is a shop's nightly reports: 25 record types and a dozen joins, over Parquet, CSV and JSON.
// Its rebuild is what is measured.
//
//	large DATA_DIR OUT_DIR
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/jsonio"
	"github.com/iskra-go/iskra/parquetio"
)

type order struct {
	ID, Customer int64
	Placed       time.Time
	Status       string
}

type item struct {
	Order, Product, Quantity int64
	Price, Discount          float64
}

type customer struct {
	ID            int64
	Name, Segment string
	Country       string
}

type product struct {
	ID, Supplier   int64
	Name, Category string
	Cost           float64
}

type supplier struct {
	ID            int64
	Name, Country string
}

type country struct{ Code, Name, Region string }

type stock struct {
	Product   int64
	Warehouse string
	Units     int64
}

type shipment struct {
	Order     int64
	Carrier   string
	Delivered time.Time
}

type refund struct {
	Order, Product int64
	Amount         float64
	Reason         string
}

type click struct {
	Customer int64
	At       time.Time
	Page     string
}

// shop holds the tables.
type shop struct {
	orders    iskra.RDD[order]
	items     iskra.RDD[item]
	customers iskra.RDD[customer]
	products  iskra.RDD[product]
	suppliers iskra.RDD[supplier]
	countries iskra.RDD[country]
	stock     iskra.RDD[stock]
	shipments iskra.RDD[shipment]
	refunds   iskra.RDD[refund]
	clicks    iskra.RDD[click]
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: large DATA_DIR OUT_DIR")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in, out string) error {
	app, err := iskra.Start(ctx)
	if err != nil {
		return err
	}
	defer app.Close()
	s := shop{
		orders:    parquetio.Read[order](app, in+"/orders"),
		items:     parquetio.Read[item](app, in+"/items"),
		customers: parquetio.Read[customer](app, in+"/customers"),
		products:  parquetio.Read[product](app, in+"/products"),
		suppliers: csvio.Read[supplier](app, in+"/suppliers"),
		countries: csvio.Read[country](app, in+"/countries"),
		stock:     csvio.Read[stock](app, in+"/stock"),
		shipments: jsonio.Read[shipment](app, in+"/shipments"),
		refunds:   jsonio.Read[refund](app, in+"/refunds"),
		clicks:    jsonio.Read[click](app, in+"/clicks"),
	}
	sales := s.sales().Cache()
	return errors.Join(
		parquetio.Write(ctx, s.regionRevenue(sales), out+"/revenue"),
		parquetio.Write(ctx, s.supplierMargins(sales), out+"/margins"),
		csvio.Write(ctx, s.shortages(sales), out+"/shortages"),
		csvio.Write(ctx, s.carrierDelays(), out+"/delays"),
		jsonio.Write(ctx, s.refundRates(sales), out+"/refunds"),
		jsonio.Write(ctx, s.browsers(), out+"/browsers"),
	)
}
