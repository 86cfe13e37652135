module github.com/iskra-go/iskra/bench/tpch/gen

go 1.26.0

require github.com/pingcap/go-tpc v1.0.7
