// Package tpch is the 22 queries of TPC-H, with their validation parameters,
// and two conversions of its largest table, as plain iskra programs.
//
// They measure what a programmer gets who has read the guide and no more. So
// they filter early and join in a sensible order, but have no partition counts,
// settings, broadcasts or fileio.Where. The directory sql holds each query as
// the peers run it.
//
// The workloads are derived from TPC-H. Their results are not official ones.
package tpch
