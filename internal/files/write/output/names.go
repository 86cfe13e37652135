package output

import "github.com/iskra-go/iskra/internal/files/write/commit"

// Names lists what a job's attempts have called their files, as far as the driver can know.
// With columns the names depend on the records, so only those of the job's result are known.
func (s Sink) Names(partitions int, result []commit.File) (names []string) {
	if s.columns == nil {
		for p := range partitions {
			names = append(names, s.Job.Name(p, s.Writer.Extension()+suffixes[s.compression]))
		}
		return names
	}
	for _, f := range result {
		names = append(names, f.Name)
	}
	return names
}
