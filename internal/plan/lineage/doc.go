// Package lineage is the untyped graph behind RDDs, and its division into stages.
//
// Nothing here recurses on the depth of a lineage, beyond a fixed bound.
package lineage
