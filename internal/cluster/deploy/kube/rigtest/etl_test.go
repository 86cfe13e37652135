package rigtest

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/iskra-go/iskra/internal/testing/filetest"
	_ "github.com/iskra-go/iskra/s3"
)

func TestETLFromS3ToS3(t *testing.T) {
	n := newNamespace(t)
	dir := filetest.S3Dir(t)
	const logs, lines = 8, 20_000
	countries := []string{"Sweden", "Chile", ""} // the last user is not in the table
	files := map[string]string{"users.csv": "login,country,plan\nuser0,Sweden,pro\nuser1,Chile,free\n"}
	want := map[string]int{}
	for file := range logs {
		var log strings.Builder
		for i := range lines {
			day, user := 1+i%2, (file+i)%len(countries)
			fmt.Fprintf(&log, "192.0.2.7 - user%d [%02d/Feb/2026:12:00:00 +0000] \"GET /%d HTTP/1.1\" 200 1\n", user, day, file)
			want[fmt.Sprintf("day=2026-02-%02d user%d %s /%d", day, user, countries[user], file)]++
		}
		files[fmt.Sprintf("logs/%d.log", file)] = log.String() + "noise\n"
	}
	filetest.Put(t, dir, files)

	secret := []string{"create", "secret", "generic", "aws", "--from-literal", "AWS_ENDPOINT_URL=" + n.s3ForTwoReaders()}
	for _, name := range []string{"AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"} {
		secret = append(secret, "--from-literal", name+"="+os.Getenv(name))
	}
	n.kubectl("", secret...)
	template := n.file("spec: {containers: [{envFrom: [{secretRef: {name: aws}}]}]}")
	r := n.submit([]string{"-c", "kubernetes.pod-template=" + template}, "./examples/etl",
		"-logs", dir+"/logs", "-users", dir+"/users.csv", "-out", dir+"/visits")
	wantWrote := fmt.Sprintf("wrote %d visits to %s/visits and skipped %d malformed lines\n", logs*lines, dir, logs)
	if got := r.expect(0); got != wantWrote {
		t.Errorf("got %q, want %q", got, wantWrote)
	}

	type visit struct {
		Login   string `parquet:"login"`
		Path    string `parquet:"path"`
		Country string `parquet:"country,optional"`
	}
	got := map[string]int{}
	for name, content := range filetest.Tree(t, dir+"/visits") {
		day, _, _ := strings.Cut(name, "/")
		if strings.HasSuffix(name, ".parquet") {
			for _, v := range filetest.Must(parquet.Read[visit](strings.NewReader(content), int64(len(content)))) {
				got[fmt.Sprintf("%s %s %s %s", day, v.Login, v.Country, v.Path)]++
			}
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the output holds %v, want %v", got, want)
	}
}

// s3ForTwoReaders returns a proxy of the S3 server that gives no executor a log until two
// have asked for one, so the job cannot finish on one pod alone. Its first caller is the driver.
func (n *namespace) s3ForTwoReaders() string {
	proxy := httputil.NewSingleHostReverseProxy(filetest.Must(url.Parse(os.Getenv("AWS_ENDPOINT_URL"))))
	var mu sync.Mutex
	var callers []string
	return n.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.RemoteAddr)
		mu.Lock()
		if !slices.Contains(callers, host) {
			if callers = append(callers, host); len(callers) == 3 {
				n.open("logs")
			}
		}
		held := host != callers[0] && strings.HasSuffix(r.URL.Path, ".log")
		mu.Unlock()
		if held {
			select {
			case <-n.gate("logs"):
			case <-r.Context().Done():
			}
		}
		proxy.ServeHTTP(w, r)
	}))
}
