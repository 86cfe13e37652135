package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// nonRootUser is the one that distroless images use.
const nonRootUser = 65532

// restrict meets the restricted Pod Security level wherever the template says nothing.
//
// The level judges every container, init containers too. One of the template's own that asks for more than the
// level allows is left as it is: the pod cannot pass anyway, and a root that lost its capabilities could not do its job.
func restrict(spec *corev1.PodSpec) {
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	p := spec.SecurityContext
	p.RunAsUser = cmp.Or(p.RunAsUser, new(int64(nonRootUser)))
	p.RunAsGroup = cmp.Or(p.RunAsGroup, new(int64(nonRootUser)))
	nonRootByDefault := p.RunAsNonRoot == nil
	p.RunAsNonRoot = cmp.Or(p.RunAsNonRoot, new(*p.RunAsUser != 0))
	p.SeccompProfile = cmp.Or(p.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.SecurityContext = cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
			if user := c.SecurityContext.RunAsUser; user != nil && *user == 0 && nonRootByDefault {
				c.SecurityContext.RunAsNonRoot = cmp.Or(c.SecurityContext.RunAsNonRoot, new(false)) // or it would not be started
			}
			restrictContainer(c.SecurityContext, *p.RunAsUser, c == &spec.Containers[0])
		}
	}
}

func restrictContainer(s *corev1.SecurityContext, podUser int64, isOurs bool) {
	root := *cmp.Or(s.RunAsUser, &podUser) == 0
	privileged := s.Privileged != nil && *s.Privileged
	capable := s.Capabilities != nil && slices.ContainsFunc(s.Capabilities.Add, func(c corev1.Capability) bool { return c != "NET_BIND_SERVICE" })
	asksForMore := root || privileged || capable
	if asksForMore && !isOurs {
		return
	}
	s.AllowPrivilegeEscalation = cmp.Or(s.AllowPrivilegeEscalation, &privileged)
	all := []corev1.Capability{"ALL"}
	s.Capabilities = cmp.Or(s.Capabilities, &corev1.Capabilities{Drop: all})
	if !asksForMore && len(s.Capabilities.Drop) == 0 {
		s.Capabilities.Drop = all
	}
}
