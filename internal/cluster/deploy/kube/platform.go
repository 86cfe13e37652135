package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// architectures are those for which Kubernetes is released, the likeliest first.
var architectures = []string{"amd64", "arm64", "ppc64le", "s390x"}

// archLabels are the node labels that hold the architecture. Kubelets still set the older one.
var archLabels = []string{corev1.LabelArchStable, "beta.kubernetes.io/arch"}

// Platform says what to build a program for, as in linux/amd64.
//
// Pods are kept to that architecture by a node selector, and a node must satisfy both that and the template's
// node affinity. So it has to be one that both templates allow. Among those the API server's own comes first,
// as the best guess at the nodes', which few users may list.
func (c *Cluster) Platform(ctx context.Context, t Templates) (string, error) {
	driver := t.driver.Spec.NodeSelector[corev1.LabelArchStable]
	executor := t.executor.Spec.NodeSelector[corev1.LabelArchStable]
	if driver != "" && executor != "" && driver != executor {
		return "", fmt.Errorf("the pod templates select %s for the driver and %s for executors, but they run one binary; select one architecture", driver, executor)
	}
	first := cmp.Or(driver, executor)
	if first == "" {
		platform, err := c.serverPlatform(ctx)
		if err != nil {
			return "", fmt.Errorf("cannot reach Kubernetes: %w", c.refusal(err))
		}
		_, first, _ = strings.Cut(platform, "/")
	}
	for _, arch := range append([]string{first}, architectures...) {
		if arch != "" && allowsArch(&t.driver.Spec, arch) && allowsArch(&t.executor.Spec, arch) {
			return "linux/" + arch, nil
		}
	}
	return "", errors.New("the pod templates' nodeSelector and nodeAffinity allow no architecture for both the driver and executors, " +
		"which run one binary; make them agree on " + corev1.LabelArchStable)
}

// allowsArch reports whether some node of that architecture could take the pod.
func allowsArch(spec *corev1.PodSpec, arch string) bool {
	for _, label := range archLabels {
		if selected, ok := spec.NodeSelector[label]; ok && selected != arch {
			return false
		}
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return true
	}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil || len(required.NodeSelectorTerms) == 0 { // the API server explains what is wrong with an empty list
		return true
	}
	// A node must meet any one term, and all of that term's expressions.
	return slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return excludesArch(r, arch) })
	})
}

func excludesArch(r corev1.NodeSelectorRequirement, arch string) bool {
	if !slices.Contains(archLabels, r.Key) {
		return false
	}
	listed := slices.Contains(r.Values, arch)
	return r.Operator == corev1.NodeSelectorOpIn && !listed || r.Operator == corev1.NodeSelectorOpNotIn && listed
}
