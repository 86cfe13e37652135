package plan

import (
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// The public App and RDD are made of the types here, which is how the packages of file formats get behind them.
//
// The compiler reads every type that the user's code can reach through fields, and compiles the methods
// of the generic ones among them, such as those inside a sync.Map. So the planner and the node are held
// in interfaces, which end that walk. And RDD has functions where it could have methods, since those
// would become the public type's, and be compiled for each record type.

// App is what the public App is defined as, so a pointer to either converts to a pointer to the other.
type App struct {
	_       closure.Anchored
	planner any // *Planner
}

// PlannerOf gives nil for a nil App, and for one that Start did not make.
func PlannerOf(a *App) *Planner {
	if a == nil {
		return nil
	}
	p, _ := a.planner.(*Planner)
	return p
}

// RDD is the public RDD without its type, which embeds it.
type RDD struct{ handle *handle }

type handle struct {
	app  *App
	node any // *lineage.Node
}

func newRDD(app *App, n *lineage.Node) RDD { return RDD{&handle{app, n}} }

// Typed is a pointer to a public RDD.
type Typed interface{ untyped() *RDD }

func (r *RDD) untyped() *RDD { return r }

// Of gives the RDD inside a public one, to read or to set.
func Of(r Typed) *RDD { return r.untyped() }

// AppOf gives the App that r was made with, or nil for the zero RDD.
//
//go:noinline
func AppOf(r RDD) *App {
	if r.handle == nil {
		return nil
	}
	return r.handle.app
}

// NodeOf gives r's place in the lineage, or nil for the zero RDD.
func NodeOf(r RDD) *lineage.Node {
	if r.handle == nil {
		return nil
	}
	return r.handle.node.(*lineage.Node)
}
