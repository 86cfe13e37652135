package kube

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// evicted is the reason of a pod that its kubelet has evicted, and of the event that says so.
const evicted = "Evicted"

const fixDisk = "raise the pod template's sizeLimit or ephemeral-storage, or make its " + scratchVolume + " volume a larger disk"

// diskEvictionMessages are the kubelet's words for a pod that is over a limit of its own, or that is the first
// to go from a node whose disk is full. Only the message tells these from other evictions.
var diskEvictionMessages = []string{
	"Usage of EmptyDir volume",
	"ephemeral local storage usage exceeds",
	"exceeded its local ephemeral storage limit",
	"low on resource: ephemeral-storage",
	"low on resource: inodes",
}

func isDiskEviction(reason, message string) bool {
	return reason == evicted && slices.ContainsFunc(diskEvictionMessages, func(v string) bool { return strings.Contains(message, v) })
}

// diskEviction returns the kubelet's message if it evicted a pod, which has ended, for its disk use.
//
// The status does not always say. An eviction begins with SIGTERM, so an executor with short tasks drains,
// its driver deletes the pod, and the pod ends as Succeeded with no reason. Then only an event is left.
func (c *Cluster) diskEviction(ctx context.Context, pod *corev1.Pod) (message string, ok bool) {
	if pod.Status.Reason != "" {
		return pod.Status.Message, isDiskEviction(pod.Status.Reason, pod.Status.Message)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // other pods are waiting to be seen to
	defer cancel()
	list, err := c.events.List(ctx, metav1.ListOptions{FieldSelector: "reason=" + evicted + ",involvedObject.name=" + pod.Name})
	if err != nil {
		return "", false
	}
	for _, e := range list.Items {
		if e.InvolvedObject.Name == pod.Name && isDiskEviction(e.Reason, e.Message) {
			return e.Message, true
		}
	}
	return "", false
}
