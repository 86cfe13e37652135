// Package recipe is the half of a stage that executors need: its operators, and how they connect.
package recipe

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Operator is a value that computes records. Only packages pipeline and plan look inside.
type Operator any

// Recipe is the code of one stage.
type Recipe struct {
	// Links match Stage.Steps.
	Links []Link
	// Tail consumes the last link's records: a shuffle's writer, or an action.
	Tail Operator
	Site site.Site
	// Shuffle and Reducers are as in Stage.
	Shuffle  ident.Shuffle
	Reducers int
}

// Link is one RDD of a recipe.
type Link struct {
	RDD        ident.RDD
	Site       site.Site
	Type       *record.Type
	Partitions int
	Op         Operator
	Cache      Operator // nil unless persisted
	Inputs     []Input
}

// Input is where an operator gets records: from a shuffle or, if that is 0, from an earlier link.
type Input struct {
	Type    *record.Type
	Link    int
	Shuffle ident.Shuffle
}
