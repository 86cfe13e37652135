package browser

import (
	"bytes"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/clusterui"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/worker"
	"github.com/iskra-go/iskra/internal/observe/ui"
	"github.com/iskra-go/iskra/internal/observe/ui/history"
	"github.com/iskra-go/iskra/internal/observe/ui/status"
	"github.com/iskra-go/iskra/internal/observe/ui/web"
)

func serve(t *testing.T, o web.Options) (url string) {
	o.Address, o.Logger = ":0", slog.Default()
	s, err := web.Listen(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s.URL()
}

func historyOf(t *testing.T, dir string) web.Options {
	logs, err := history.Open(dir, status.Limits{Jobs: 10, Stages: 10, Tasks: 100})
	if err != nil {
		t.Fatal(err)
	}
	return web.Options{Role: "history", Routes: ui.Routes(logs)}
}

func TestNoHTTPRouteAnswersWithoutTheToken(t *testing.T) {
	dir := t.TempDir()
	app := start(t, "local[1]", iskra.WithConf("event-log.dir", dir))
	count(t, iskra.Range(app.App, 0, 1, 1))
	paths := strings.Fields("/ /index.html /main.js /metrics /api/v1/version /api/v1/cluster /api/v1/worker /api/v1/applications /debug/requests")
	for tail := range strings.FieldsSeq(`/jobs /jobs/0 /jobs/0/cancel /stages /stages/0 /stages/0/timeline /stages/0/taskList
		/stages/0/taskSummary /stages/0/flamegraph /stages/0/pprof /executors /allexecutors /executors/local/log /executors/local/stdout
		/executors/local/stderr /executors/local/goroutines /storage/rdd /pools /accumulators /environment /profiling/start /profiling/stop`) {
		paths = append(paths, "/api/v1/applications/"+app.id+tail)
	}
	for role, url := range map[string]string{
		"driver": app.url, "history": serve(t, historyOf(t, dir)),
		"master": serve(t, clusterui.Master(func() standalone.Status { return standalone.Status{} })),
		"worker": serve(t, clusterui.Worker(func() worker.Status { return worker.Status{} })),
	} {
		base, _, _ := strings.Cut(url, "/?token=")
		for _, path := range append(paths, "/api/v1/applications/"+app.id) {
			for _, method := range []string{"GET", "POST"} {
				if code, body := send(t, method, base+path, ""); code != http.StatusUnauthorized || bytes.Contains(body, []byte(app.id)) {
					t.Errorf("the %s answers %s %s with %d %s", role, method, path, code, body)
				}
			}
		}
	}
	var overview struct{ Profiling ui.Profiling }
	app.get(t, "", &overview)
	if overview.Profiling.Recording {
		t.Error("a request without the token started the profiler")
	}
}

func TestHealthAndMetricsOfMasterAndWorker(t *testing.T) {
	for s, ready := range map[*worker.Status]int{{}: 503, {Registered: true}: 200, {Registered: true, Draining: true}: 503} {
		base, _, _ := strings.Cut(serve(t, clusterui.Worker(func() worker.Status { return *s })), "/?token=")
		healthz, _ := send(t, "GET", base+"/healthz", "")
		if readyz, _ := send(t, "GET", base+"/readyz", ""); healthz != 200 || readyz != ready {
			t.Errorf("for %+v, /healthz is %d and /readyz %d; want 200 and %d", *s, healthz, readyz, ready)
		}
	}
	checkMetrics(t, serve(t, clusterui.Worker(func() worker.Status { return worker.Status{Registered: true, CoresUsed: 3} })),
		"iskra_worker_cores_used 3", "iskra_worker_draining 0")
	checkMetrics(t, serve(t, clusterui.Master(func() standalone.Status {
		return standalone.Status{
			Workers:      []standalone.WorkerStatus{{State: standalone.WorkerAlive, Cores: 4}, {State: standalone.WorkerAway, Cores: 8}},
			Applications: []standalone.ApplicationStatus{{State: standalone.AppRunning, Executors: 2}, {State: standalone.AppRunning, Driver: true}},
		}
	})), "iskra_master_cores 4", `iskra_master_workers{state="away"} 1`, `iskra_master_applications{state="running"} 1`, "iskra_master_executors 2")
}
