package rigtest

import (
	"fmt"
	"runtime"
	"testing"
)

func requiring(arch string) string {
	return fmt.Sprintf(`affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
    {matchExpressions: [{key: pool, operator: Exists}, {key: kubernetes.io/arch, operator: In, values: [s390x]}]},
    {matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [%s]}]}]}}}`, arch)
}

func TestTemplate(t *testing.T) {
	t.Parallel()
	t.Run("Containers", func(t *testing.T) {
		n := newNamespace(t)
		n.open("map")
		r := n.job("sum", n.template(fmt.Sprintf(`spec:
  initContainers: [{name: before, image: %[1]q, args: [version]}]
  containers: [{name: iskra}, {name: beside, image: %[1]q, args: [version], securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}]
  %[2]s`, image, requiring(runtime.GOARCH)))...)
		if got := r.expect(0); got != sum {
			t.Errorf("got %q, want %q", got, sum)
		}
	})
	t.Run("OtherArchitecture", func(t *testing.T) {
		n := newNamespace(t)
		n.job("sum", append(n.template("spec:\n  "+requiring("s390x")), "-c", "kubernetes.pending-timeout=3s")...).expect(1, "must run on linux/s390x")
	})
	t.Run("ServiceAccount", func(t *testing.T) {
		n, _ := detached(t)
		if got := n.kubectl("", "get", "pods", "-o", "jsonpath={.items[*].spec.serviceAccountName}"); got != "iskra iskra iskra" {
			t.Errorf("the pods' accounts are %q", got)
		}
		if got := n.kubectl("", "get", "pods", "-l", "iskra-role=executor", "-o", "jsonpath={.items[*].spec.volumes[*].projected}"); got != "" {
			t.Errorf("the executors have a token: %s", got)
		}
	})
}
