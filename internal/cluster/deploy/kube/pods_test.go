package kube

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/iskra-go/iskra/internal/base/conf"
)

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, settings map[string]string) *conf.Config {
	c, err := conf.Load(merged(settings, map[string]string{"master": "k8s://"}), nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestExecutorPodFollowsTemplateAndSettings(t *testing.T) {
	template, err := readTemplate("", tempFile(t, `
metadata: {labels: {team: data}}
spec:
  nodeSelector: {pool: batch}
  tolerations: [{key: spot, operator: Exists}]
  securityContext: {runAsUser: 1000}
  volumes: [{name: iskra-scratch, emptyDir: {sizeLimit: 9Gi}}]
  containers:
  - envFrom: [{secretRef: {name: aws}}]
    resources: {limits: {memory: 1Mi, ephemeral-storage: 10Gi}}
`))
	if err != nil {
		t.Fatal(err)
	}
	e := settings
	e.CPURequest = "100m"
	pods, err := newExecutorPods(&bundle{Template: template, Image: "iskra:1", Arch: "arm64", program: program{Hash: "abc"}}, owner, "app-key-1", "10.0.0.1:9", e)
	if err != nil {
		t.Fatal(err)
	}
	pod := pods.pod("7")
	text, _ := yaml.Marshal(pod)
	wantWords(t, strings.Join(strings.Fields(string(text)), " "),
		"name: app-exec-7", "team: data", "uid: uid", "pool: batch", "kubernetes.io/arch: arm64", "key: spot", "name: aws", "sizeLimit: 9Gi",
		"args: - kubernetes - executor - 10.0.0.1:9 - abc - \"7\"", "secretName: app-key-1", "automountServiceAccountToken: false",
		`limits: cpu: "2" ephemeral-storage: 10Gi memory: 1088Mi requests: cpu: 100m memory: 1088Mi`, "terminationGracePeriodSeconds: 65",
		"runAsNonRoot: true runAsUser: 1000", "type: RuntimeDefault", "allowPrivilegeEscalation: false capabilities: drop: - ALL")
	if len(pod.Spec.Volumes) != 2 || template.Spec.Containers[0].Image != "" {
		t.Errorf("the volumes are %v and the template is now %v", pod.Spec.Volumes, template)
	}
}

func TestDriverPodNamesAreValid(t *testing.T) {
	for _, name := range []string{"etl", "My Job_2.0", "", "---", "искра", strings.Repeat("a-", 100)} {
		pod, err := driverPod(&corev1.Pod{}, name, "iskra:1", "amd64", load(t, nil))
		if err != nil {
			t.Fatal(err)
		}
		if problems := validation.IsDNS1123Label(executorPodName(pod.Name, "1000000")); len(problems) > 0 {
			t.Errorf("%q gives %s: %v", name, pod.Name, problems)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"kubernetes.cpu-request", "lots", "500m"},
		{"kubernetes.pod-template", filepath.Join(t.TempDir(), "absent"), "absent"},
		{"kubernetes.pod-template", tempFile(t, "spec: {nodeSelectr: {}}"), "nodeSelectr"},
		{"kubernetes.driver-pod-template", tempFile(t, "kind: Job"), "it is a Job"},
	} {
		_, err := ReadTemplates(load(t, map[string]string{c[0]: c[1]}))
		wantWords(t, err, "setting "+c[0], c[2])
	}
}

func TestSetup(t *testing.T) {
	manifest, err := Setup("123", DefaultAccount)
	if err != nil {
		t.Fatal(err)
	}
	var account corev1.ServiceAccount
	first, _, _ := strings.Cut(manifest, "---")
	if err := yaml.UnmarshalStrict([]byte(first), &account); err != nil || account.Name != "iskra" || account.Namespace != "123" {
		t.Errorf("got %+v, %v", account.ObjectMeta, err)
	}
	if _, err := Setup("a\nb", DefaultAccount); err == nil {
		t.Error("accepted a namespace that is not a name")
	}
}

func parseTemplate(t *testing.T, manifest string) *corev1.Pod {
	t.Helper()
	template, err := readTemplate("", tempFile(t, manifest))
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestEveryContainerIsRestrictedUnlessItAsksForMore(t *testing.T) {
	const restricted = `{"capabilities":{"drop":["ALL"]},"allowPrivilegeEscalation":false}`
	for given, want := range map[string]string{
		`null`: restricted,
		`{capabilities: {add: [NET_BIND_SERVICE]}}`: `{"capabilities":{"add":["NET_BIND_SERVICE"],"drop":["ALL"]},"allowPrivilegeEscalation":false}`,
		`{allowPrivilegeEscalation: true}`:          `{"capabilities":{"drop":["ALL"]},"allowPrivilegeEscalation":true}`,
		`{capabilities: {add: [NET_ADMIN]}}`:        `{"capabilities":{"add":["NET_ADMIN"]}}`,
		`{privileged: true}`:                        `{"privileged":true}`,
		`{runAsUser: 0}`:                            `{"runAsUser":0,"runAsNonRoot":false}`,
	} {
		template := parseTemplate(t, fmt.Sprintf("spec: {initContainers: [{securityContext: %s}], containers: [{}, {securityContext: %[1]s}]}", given))
		spec := basePod(template, "driver", "app", "iskra:1", "amd64").Spec
		got, _ := json.Marshal([]any{spec.InitContainers[0].SecurityContext, spec.Containers[0].SecurityContext, spec.Containers[1].SecurityContext})
		if want := fmt.Sprintf("[%s,%s,%[1]s]", want, restricted); string(got) != want {
			t.Errorf("%s gives %s, want %s", given, got, want)
		}
	}
}

func TestPlatformSuitsBothTemplates(t *testing.T) {
	requiring := func(terms ...string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" +
			strings.Join(terms, "]}, {matchExpressions: [") + "]}]}}}"
	}
	const (
		amd      = "{key: kubernetes.io/arch, operator: In, values: [amd64]}"
		either   = "{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}"
		notArm   = "{key: kubernetes.io/arch, operator: NotIn, values: [arm64]}"
		pool     = "{key: pool, operator: In, values: [batch]}"
		selected = "nodeSelector: {kubernetes.io/arch: arm64}"
	)
	for _, c := range []struct{ driver, executor, want string }{ // the API server is arm64
		{"", "", "linux/arm64"},
		{"", "nodeSelector: {kubernetes.io/arch: riscv64}", "linux/riscv64"},
		{"nodeSelector: {beta.kubernetes.io/arch: amd64}", "", "linux/amd64"},
		{"", requiring(either), "linux/arm64"},
		{requiring(either), requiring(pool + "," + amd), "linux/amd64"},
		{requiring(notArm), "", "linux/amd64"},
		{"", requiring(amd, pool), "linux/arm64"},
		{selected, requiring(amd), "allow no architecture"},
		{selected, "nodeSelector: {kubernetes.io/arch: amd64}", "select one architecture"},
	} {
		templates := Templates{parseTemplate(t, "spec: {"+c.driver+"}"), parseTemplate(t, "spec: {"+c.executor+"}")}
		got, err := newFakeCluster(t).Platform(t.Context(), templates)
		if !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}
