package standalone

import (
	"cmp"
	"net"
)

// Place settles where a driver or a worker binds and what host it advertises,
// given what the user said of each, which may be nothing. route is this host's
// address on the way to the master, and so one that the cluster can reach.
func Place(listen, advertise, route string) (bind, host string) {
	switch {
	case listen == "" && advertise == "":
		return net.JoinHostPort(route, "0"), route
	case listen == "":
		// The name may stand for any interface, or for a router in front of one.
		return ":0", advertise
	}
	bound, _, _ := net.SplitHostPort(listen) // the setting or the flag has been checked
	if bound == "" || net.ParseIP(bound).IsUnspecified() {
		bound = route
	}
	return listen, cmp.Or(advertise, bound)
}
