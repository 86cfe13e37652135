package main

import "math"

const (
	suppliersPerUnit = 10_000 // of scale factor
	suppliersPerPart = 4
)

// A size is the numbers of rows at one scale factor.
//
// go-tpc takes only whole scale factors. For a fraction it runs at the next
// whole one, each table is cut short, and foreign keys are folded into the rows
// that remain. At a whole scale factor, folding changes nothing.
type size struct {
	whole                               int64
	suppliers, parts, customers, orders int64
}

func sizeAt(scale float64) size {
	suppliers := int64(math.Round(scale * suppliersPerUnit))
	return size{
		whole:     int64(math.Ceil(scale)),
		suppliers: suppliers,
		parts:     20 * suppliers,
		customers: 15 * suppliers,
		orders:    150 * suppliers,
	}
}

// foldCustomer keeps a key's remainder by 3, and so a third of the customers without orders.
func (s size) foldCustomer(key int64) int64 { return (key-1)%s.customers + 1 }

// foldOffer folds a part and one of its suppliers into a key that partsupp has.
func (s size) foldOffer(part, supplier int64) (foldedPart, foldedSupplier int64) {
	i := int64(0)
	for i < suppliersPerPart-1 && supplierOf(part, i, s.whole*suppliersPerUnit) != supplier {
		i++
	}
	foldedPart = (part-1)%s.parts + 1
	return foldedPart, supplierOf(foldedPart, i, s.suppliers)
}

// supplierOf is the specification's formula for a part's ith supplier.
func supplierOf(part, i, suppliers int64) int64 {
	step := suppliers/suppliersPerPart + (part-1)/suppliers
	return (part+i*step)%suppliers + 1
}
