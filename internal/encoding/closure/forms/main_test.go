package main

import "testing"

func TestMain(m *testing.M) {
	serveIfChild()
	m.Run()
}

func TestFormsInSecondProcess(t *testing.T) {
	checked, failures := check()
	for _, f := range failures {
		t.Error(f)
	}
	t.Logf("%d forms", checked)
}
