package main

import (
	"time"

	"github.com/iskra-go/iskra"
)

type sale struct {
	Order, Customer, Product, Quantity int64
	Revenue                            float64
	Placed                             time.Time
}

// sales are the items of the orders that were not cancelled.
func (s shop) sales() iskra.RDD[sale] {
	orders := iskra.KeyBy(s.orders.Filter(func(o order) bool { return o.Status != "cancelled" }), func(o order) int64 { return o.ID })
	items := iskra.KeyBy(s.items, func(i item) int64 { return i.Order })
	return iskra.Map(iskra.Join(items, orders), func(j iskra.Joined[int64, item, order]) sale {
		i, o := j.Value.Left, j.Value.Right
		return sale{o.ID, o.Customer, i.Product, i.Quantity, float64(i.Quantity) * i.Price * (1 - i.Discount), o.Placed}
	})
}

func (s shop) countriesByCode() iskra.RDD[iskra.Pair[string, country]] {
	return iskra.KeyBy(s.countries, func(c country) string { return c.Code })
}

func (s shop) productsByID() iskra.RDD[iskra.Pair[int64, product]] {
	return iskra.KeyBy(s.products, func(p product) int64 { return p.ID })
}

func (s shop) customersByID() iskra.RDD[iskra.Pair[int64, customer]] {
	return iskra.KeyBy(s.customers, func(c customer) int64 { return c.ID })
}

type buyer struct {
	ID      int64
	Segment string
}

type market struct{ Region, Segment string }

type marketYear struct {
	market
	Year int
}

type revenueRow struct {
	Region, Segment string
	Year            int64
	Revenue         float64
}

// regionRevenue is the revenue of each region and segment, by year.
func (s shop) regionRevenue(sales iskra.RDD[sale]) iskra.RDD[revenueRow] {
	buyers := iskra.MapToPair(s.customers, func(c customer) (string, buyer) { return c.Country, buyer{c.ID, c.Segment} })
	markets := iskra.MapToPair(iskra.BroadcastJoin(buyers, s.countriesByCode()), func(j iskra.Joined[string, buyer, country]) (int64, market) {
		return j.Value.Left.ID, market{j.Value.Right.Region, j.Value.Left.Segment}
	})
	byCustomer := iskra.KeyBy(sales, func(s sale) int64 { return s.Customer })
	revenues := iskra.MapToPair(iskra.Join(byCustomer, markets), func(j iskra.Joined[int64, sale, market]) (marketYear, float64) {
		return marketYear{j.Value.Right, j.Value.Left.Placed.Year()}, j.Value.Left.Revenue
	})
	sums := iskra.SortByKey(iskra.ReduceByKey(revenues, func(a, b float64) float64 { return a + b }))
	return iskra.Map(sums, func(p iskra.Pair[marketYear, float64]) revenueRow {
		return revenueRow{p.Key.Region, p.Key.Segment, int64(p.Key.Year), p.Value}
	})
}

type margin struct{ Revenue, Cost float64 }

type marginRow struct {
	Supplier, Country string
	Profit            float64
}

// supplierMargins is the profit on each supplier's products, greatest first.
func (s shop) supplierMargins(sales iskra.RDD[sale]) iskra.RDD[marginRow] {
	byProduct := iskra.KeyBy(sales, func(s sale) int64 { return s.Product })
	margins := iskra.MapToPair(iskra.Join(byProduct, s.productsByID()), func(j iskra.Joined[int64, sale, product]) (int64, margin) {
		return j.Value.Right.Supplier, margin{j.Value.Left.Revenue, float64(j.Value.Left.Quantity) * j.Value.Right.Cost}
	})
	sums := iskra.ReduceByKey(margins, func(a, b margin) margin { return margin{a.Revenue + b.Revenue, a.Cost + b.Cost} })
	suppliers := iskra.KeyBy(s.suppliers, func(s supplier) int64 { return s.ID })
	byCountry := iskra.MapToPair(iskra.Join(sums, suppliers), func(j iskra.Joined[int64, margin, supplier]) (string, marginRow) {
		return j.Value.Right.Country, marginRow{Supplier: j.Value.Right.Name, Profit: j.Value.Left.Revenue - j.Value.Left.Cost}
	})
	rows := iskra.Map(iskra.Join(byCountry, s.countriesByCode()), func(j iskra.Joined[string, marginRow, country]) marginRow {
		return marginRow{j.Value.Left.Supplier, j.Value.Right.Name, j.Value.Left.Profit}
	})
	return iskra.SortBy(rows, func(r marginRow) float64 { return r.Profit }, iskra.Descending())
}

type shortageRow struct {
	Product string
	Missing int64
}

// shortages lists the products of which more were sold than are in stock.
func (s shop) shortages(sales iskra.RDD[sale]) iskra.RDD[shortageRow] {
	add := func(a, b int64) int64 { return a + b }
	sold := iskra.ReduceByKey(iskra.MapToPair(sales, func(s sale) (int64, int64) { return s.Product, s.Quantity }), add)
	held := iskra.ReduceByKey(iskra.MapToPair(s.stock, func(s stock) (int64, int64) { return s.Product, s.Units }), add)
	missing := iskra.MapValues(iskra.LeftJoin(sold, held), func(t iskra.Tuple[int64, iskra.Optional[int64]]) int64 { return t.Left - t.Right.Value })
	short := missing.Filter(func(p iskra.Pair[int64, int64]) bool { return p.Value > 0 })
	return iskra.Map(iskra.Join(short, s.productsByID()), func(j iskra.Joined[int64, int64, product]) shortageRow {
		return shortageRow{j.Value.Right.Name, j.Value.Left}
	})
}

type delay struct {
	Parcels      int64
	Total, Worst time.Duration
}

type delayRow struct {
	Carrier             string
	MeanDays, WorstDays float64
}

// carrierDelays is how long each carrier takes from the order to the door.
func (s shop) carrierDelays() iskra.RDD[delayRow] {
	placed := iskra.MapToPair(s.orders, func(o order) (int64, time.Time) { return o.ID, o.Placed })
	shipments := iskra.KeyBy(s.shipments, func(s shipment) int64 { return s.Order })
	took := iskra.MapToPair(iskra.Join(shipments, placed), func(j iskra.Joined[int64, shipment, time.Time]) (string, time.Duration) {
		return j.Value.Left.Carrier, j.Value.Left.Delivered.Sub(j.Value.Right)
	})
	delays := iskra.AggregateByKey(took, delay{},
		func(d delay, took time.Duration) delay {
			return delay{d.Parcels + 1, d.Total + took, max(d.Worst, took)}
		},
		func(a, b delay) delay { return delay{a.Parcels + b.Parcels, a.Total + b.Total, max(a.Worst, b.Worst)} })
	return iskra.Map(delays, func(p iskra.Pair[string, delay]) delayRow {
		return delayRow{p.Key, p.Value.Total.Hours() / 24 / float64(p.Value.Parcels), p.Value.Worst.Hours() / 24}
	})
}

type orderLine struct{ Order, Product int64 }

type refunded struct{ Revenue, Refunded float64 }

type refundRow struct {
	Category string
	Rate     float64
}

// refundRates is the part of each category's revenue that was paid back.
func (s shop) refundRates(sales iskra.RDD[sale]) iskra.RDD[refundRow] {
	revenues := iskra.MapToPair(sales, func(s sale) (orderLine, float64) { return orderLine{s.Order, s.Product}, s.Revenue })
	refunds := iskra.KeyBy(s.refunds, func(r refund) orderLine { return orderLine{r.Order, r.Product} })
	byProduct := iskra.MapToPair(iskra.LeftJoin(revenues, refunds), func(j iskra.Joined[orderLine, float64, iskra.Optional[refund]]) (int64, refunded) {
		return j.Key.Product, refunded{j.Value.Left, j.Value.Right.Value.Amount}
	})
	byCategory := iskra.MapToPair(iskra.Join(byProduct, s.productsByID()), func(j iskra.Joined[int64, refunded, product]) (string, refunded) {
		return j.Value.Right.Category, j.Value.Left
	})
	sums := iskra.ReduceByKey(byCategory, func(a, b refunded) refunded { return refunded{a.Revenue + b.Revenue, a.Refunded + b.Refunded} })
	return iskra.Map(sums, func(p iskra.Pair[string, refunded]) refundRow {
		return refundRow{p.Key, p.Value.Refunded / p.Value.Revenue}
	})
}

type browserRow struct {
	Name  string
	Pages []string
}

// browsers are the customers who have looked at pages and never ordered.
func (s shop) browsers() iskra.RDD[browserRow] {
	pages := iskra.GroupByKey(iskra.Distinct(iskra.MapToPair(s.clicks, func(c click) (int64, string) { return c.Customer, c.Page })))
	idle := iskra.SubtractByKey(pages, iskra.KeyBy(s.orders, func(o order) int64 { return o.Customer }))
	return iskra.Map(iskra.Join(idle, s.customersByID()), func(j iskra.Joined[int64, []string, customer]) browserRow {
		return browserRow{j.Value.Right.Name, j.Value.Left}
	})
}
