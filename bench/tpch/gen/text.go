package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/pingcap/go-tpc/tpch/dbgen"
)

// textFiles holds a writer for each table, by name. Flush reports any error of a write.
type textFiles map[string]*bufio.Writer

// writeText writes a file for each table into dir, with bars between the fields.
func writeText(dir string, s size) (err error) {
	files := textFiles{}
	for _, t := range schema {
		f, createErr := os.Create(filepath.Join(dir, t.name))
		if createErr != nil {
			return createErr
		}
		w := bufio.NewWriterSize(f, 1<<20)
		defer func() { err = errors.Join(err, w.Flush(), f.Close()) }()
		files[t.name] = w
	}
	dbgen.InitDbGen(s.whole)
	return errors.Join(
		each(dbgen.TOrder, s.orders, func(o *dbgen.Order) { files.order(o, s) }),
		each(dbgen.TPart, s.parts, func(p *dbgen.Part) { files.part(p, s) }),
		each(dbgen.TSupp, s.suppliers, files.supplier),
		each(dbgen.TCust, s.customers, files.customer),
		each(dbgen.TNation, math.MaxInt64, files.nation),
		each(dbgen.TRegion, math.MaxInt64, files.region),
	)
}

func (f textFiles) order(o *dbgen.Order, s size) {
	fmt.Fprintf(f["orders"], "%d|%d|%c|%s|%s|%s|%s|%d|%s\n",
		o.OKey, s.foldCustomer(int64(o.CustKey)), o.Status, dbgen.FmtMoney(o.TotalPrice),
		o.Date, o.OrderPriority, o.Clerk, o.ShipPriority, o.Comment)
	for _, l := range o.Lines {
		part, supplier := s.foldOffer(int64(l.PartKey), int64(l.SuppKey))
		fmt.Fprintf(f["lineitem"], "%d|%d|%d|%d|%d|%s|%s|%s|%c|%c|%s|%s|%s|%s|%s|%s\n",
			l.OKey, part, supplier, l.LCnt, l.Quantity,
			dbgen.FmtMoney(l.EPrice), dbgen.FmtMoney(l.Discount), dbgen.FmtMoney(l.Tax),
			l.RFlag, l.LStatus, l.SDate, l.CDate, l.RDate, l.ShipInstruct, l.ShipMode, l.Comment)
	}
}

func (f textFiles) part(p *dbgen.Part, s size) {
	fmt.Fprintf(f["part"], "%d|%s|%s|%s|%s|%d|%s|%s|%s\n",
		p.PartKey, p.Name, p.Mfgr, p.Brand, p.Type, p.Size, p.Container, dbgen.FmtMoney(p.RetailPrice), p.Comment)
	for _, offer := range p.S {
		part, supplier := s.foldOffer(int64(offer.PartKey), int64(offer.SuppKey))
		fmt.Fprintf(f["partsupp"], "%d|%d|%d|%s|%s\n", part, supplier, offer.Qty, dbgen.FmtMoney(offer.SCost), offer.Comment)
	}
}

func (f textFiles) supplier(s *dbgen.Supp) {
	fmt.Fprintf(f["supplier"], "%d|%s|%s|%d|%s|%s|%s\n",
		s.SuppKey, s.Name, s.Address, s.NationCode, s.Phone, dbgen.FmtMoney(s.Acctbal), s.Comment)
}

func (f textFiles) customer(c *dbgen.Cust) {
	fmt.Fprintf(f["customer"], "%d|%s|%s|%d|%s|%s|%s|%s\n",
		c.CustKey, c.Name, c.Address, c.NationCode, c.Phone, dbgen.FmtMoney(c.Acctbal), c.MktSegment, c.Comment)
}

func (f textFiles) nation(n *dbgen.Nation) {
	fmt.Fprintf(f["nation"], "%d|%s|%d|%s\n", n.Code, n.Text, n.Join, n.Comment)
}

func (f textFiles) region(r *dbgen.Region) {
	fmt.Fprintf(f["region"], "%d|%s|%s\n", r.Code, r.Text, r.Comment)
}

// each passes the first rows of a table to visit, up to a limit.
func each[Row any](table dbgen.Table, limit int64, visit func(*Row)) error {
	l := &loader[Row]{left: limit, visit: visit}
	err := dbgen.DbGen(map[dbgen.Table]dbgen.Loader{table: l}, []dbgen.Table{table})
	if l.left == 0 {
		return nil // The error is the loader's own, which DbGen does not wrap.
	}
	return err
}

type loader[Row any] struct {
	left  int64
	visit func(*Row)
}

func (l *loader[Row]) Load(row any) error {
	if l.left == 0 {
		return errors.New("enough rows") // Only an error stops DbGen.
	}
	l.left--
	l.visit(row.(*Row))
	return nil
}

func (*loader[Row]) Flush() error { return nil }
