package conf

import (
	goflag "flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

var rewrite = goflag.Bool("rewrite", false, "regenerate docs/settings.md")

func TestReferenceIsCurrent(t *testing.T) {
	const page = "../../../docs/settings.md"
	if *rewrite {
		if err := os.WriteFile(page, []byte(Reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(got), "\r\n", "\n") != Reference() {
		t.Error("docs/settings.md is stale; run go generate ./internal/base/conf")
	}
}

func TestEveryFieldHasOneRowAndOneVariable(t *testing.T) {
	if rows, fields := len(Keys()), reflect.TypeFor[Config]().NumField()-1; rows != fields {
		t.Errorf("the table has %d rows for %d fields", rows, fields)
	}
	seen := map[string]string{}
	for _, key := range Keys() {
		if other, ok := seen[EnvName(key)]; ok {
			t.Errorf("%s and %s are both %s", key, other, EnvName(key))
		}
		seen[EnvName(key)] = key
	}
}

func TestCodeOutranksTheEnvironment(t *testing.T) {
	c, err := Load(
		map[string]string{"executor.memory": "1.5g", "locality.wait": "1s", "locality.wait.rack": "0s", "scheduler.mode": "FAIR"},
		[]string{"ISKRA_EXECUTOR_MEMORY=nonsense", "ISKRA_TASK_MAX_FAILURES=7", "ISKRA_MASTER=iskra://[::1]", "ISKRA_PARALLELISM=", "ISKRA_HOME=/opt", "ISKRA_CASE=1"},
	)
	if err != nil {
		t.Fatal(err)
	}
	if c.ExecutorMemory != 1536<<20 || c.TaskMaxFailures != 7 || c.Master.Addr != "[::1]:7077" || c.Parallelism != 0 || !c.Fair {
		t.Errorf("Load() = %+v", c)
	}
	if c.LocalityWaitNode != time.Second || c.LocalityWaitRack != 0 || !c.ShuffleService || c.HeartbeatInterval != 2*time.Second {
		t.Errorf("derived defaults are wrong in %+v", c)
	}
	again, err := Load(c.Settings(), nil)
	if err != nil || !reflect.DeepEqual(again, c) {
		t.Errorf("Load(Settings()) = %+v, %v; want %+v", again, err, c)
	}
}

func TestErrorsNameTheSettingTheCauseAndTheFix(t *testing.T) {
	for setting, want := range map[string]string{
		"executor.memroy=1g":                   "setting executor.memroy: there is no such setting; did you mean executor.memory?",
		"spark.task.maxFailures=1":             "did you mean task.max-failures?",
		"spark.dynamicAllocation.enabled=true": "did you mean dynamic-allocation?",
		"zzzzzzzzzzzz=1":                       "docs/settings.md lists them all",
		"executor.memory=lots":                 `setting executor.memory: "lots" is not a size; write a number and a unit`,
		"executor.memory=512":                  `"512" is only 512B; write 16MiB or more`,
		"executor.memory=-1g":                  "is not a size",
		"executor.timeout=20":                  "is not a duration",
		"executor.heartbeat-interval=1m":       "is not below executor.timeout",
		"parallelism=0":                        "write a whole number from 1",
		"speculation=maybe":                    "write true or false",
		"speculation.quantile=NaN":             "write a number from 0 to 1",
		"scheduler.mode=lifo":                  "write one of fifo, fair",
		"ui.address=here":                      "write host:port",
		"driver.advertise=a:1":                 "with no port",
		"master=yarn":                          "is not a master",
		"master=local[0]":                      "local[N] with N from 1",
		"master=local-cluster[2,1]":            "local-cluster[executors,cores,MiB]",
		"master=iskra://::1:7077":              "in brackets",
		"ISKRA_EXECUTOR_MEMORY=lots":           "setting executor.memory (from ISKRA_EXECUTOR_MEMORY)",
		"ISKRA_MASTRE=local":                   "did you mean ISKRA_MASTER",
	} {
		explicit, environ := map[string]string{}, []string{setting}
		if key, v, _ := strings.Cut(setting, "="); !strings.HasPrefix(key, envPrefix) {
			explicit[key] = v
		}
		if _, err := Load(explicit, environ); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", setting, err, want)
		}
	}
}

func TestSizes(t *testing.T) {
	for s, want := range map[string]int64{"0": 0, "17": 17, "17b": 17, "2k": 2 << 10, "512MiB": 512 << 20, "512 mb": 512 << 20, "2Gi": 2 << 30, ".5t": 1 << 39} {
		got, err := ParseSize(s)
		if back, _ := ParseSize(FormatSize(got)); err != nil || got != want || back != want {
			t.Errorf("ParseSize(%q) = %d, %v, and %d once formatted; want %d", s, got, err, back, want)
		}
	}
	for _, s := range []string{"", "b", "g", "1e3", "inf", "0x10", "1.2.3m", "5i", "99999999p"} {
		if n, err := ParseSize(s); err == nil {
			t.Errorf("ParseSize(%q) = %d, want an error", s, n)
		}
	}
}

func FuzzMasterRoundTrips(f *testing.F) {
	for _, url := range []string{"local", "local[*]", "local[3]", "local-cluster[2, 1, 512]", "iskra://a:1/", "iskra://[::1]:7077", "k8s://"} {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		m, err := ParseMaster(url)
		if err != nil {
			return
		}
		if again, err := ParseMaster(m.String()); err != nil || again != m {
			t.Errorf("%q parses to %v, which parses to %v, %v", url, m, again, err)
		}
	})
}
