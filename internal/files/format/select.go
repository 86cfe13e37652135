package format

import (
	"github.com/iskra-go/iskra/internal/files/read/listing"
	"github.com/iskra-go/iskra/internal/files/read/where"
)

// Where is taken, with TakeAll, by a format that has columns. Its Reader gives out only the records that
// match every condition, counts the others in SkippedRecords, and should be a [Selector].
//
// A record that one condition rejects is not bad, whatever its other columns hold, even those that
// other conditions test. Otherwise skipping it unread would change the outcome of a job.
const Where Key[where.Condition] = "fileio.Where"

// Selector is a Reader that can rule out a column=value directory, so that it is not listed.
type Selector = listing.Selector
