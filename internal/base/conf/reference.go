package conf

import (
	"fmt"
	"strings"
)

const preamble = "# Settings\n\n" +
	"<!-- Generated from internal/base/conf/table.go by `go generate ./internal/base/conf`. -->\n\n" +
	"Give a setting in code with `iskra.WithConf(key, value)`, on the command line with `iskra submit --conf key=value`, or in the\n" +
	"environment: `executor.memory` is `ISKRA_EXECUTOR_MEMORY`, and `task.max-failures` is `ISKRA_TASK_MAX_FAILURES`. Code outranks the\n" +
	"command line, which outranks the environment.\n\n" +
	"Sizes read as `512MiB` or `2g`, and every unit is a power of 1024. Durations read as `500ms`, `20s` or `5m`. An unknown key, a bad\n" +
	"value or a variable that is a near miss for a setting makes `Start` fail. Other `ISKRA_*` variables are ignored.\n"

// Reference returns the text of docs/settings.md.
func Reference() string {
	var b strings.Builder
	b.WriteString(preamble)
	for _, section := range new(Config).table() {
		fmt.Fprintf(&b, "\n## %s\n\n| Key | Default | Meaning |\n|---|---|---|\n", section.title)
		for _, s := range section.settings {
			def := "`" + s.def + "`"
			if s.described() {
				def = s.def[1 : len(s.def)-1]
			}
			fmt.Fprintf(&b, "| `%s` | %s | %s |\n", s.key, def, s.help)
		}
	}
	return b.String()
}
