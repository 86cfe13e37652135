// Package stage is what the planner, the scheduler and the executor agree on.
package stage
