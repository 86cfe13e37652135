package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"
)

// A proxy listens on loopback. It counts each request, and holds it back before it passes it on.
type proxy struct {
	*httptest.Server
	latency  atomic.Int64 // a time.Duration
	requests atomic.Int64
}

func startProxy(server *url.URL) *proxy {
	forward := httputil.NewSingleHostReverseProxy(server) // It keeps the Host header, which is signed.
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	p := &proxy{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		time.Sleep(time.Duration(p.latency.Load()))
		forward.ServeHTTP(w, r)
	}))
	return p
}

// reset sets the latency, and counts from zero again.
func (p *proxy) reset(latency time.Duration) {
	p.latency.Store(int64(latency))
	p.requests.Store(0)
}
