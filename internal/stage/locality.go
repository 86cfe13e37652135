package stage

// Locality is how near a task runs to its data. The values are stored in event logs, so none may be respelt.
type Locality string

// The levels, in the order in which the scheduler tries them.
const (
	ProcessLocal Locality = "process" // in the executor that has the data
	HostLocal    Locality = "host"
	NoPreference Locality = ""
	RackLocal    Locality = "rack"
	AnyHost      Locality = "any"
)

// String is the level's name in the scheduler's scenario files, which follow the settings locality.wait.*.
func (l Locality) String() string {
	switch l {
	case HostLocal:
		return "node"
	case NoPreference:
		return "none"
	}
	return string(l)
}
