package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// An Application is a driver pod and its executor pods. It is listed until its driver pod is deleted.
type Application struct {
	ID        string      `json:"id"`
	Name      string      `json:"name"`
	Driver    PodStatus   `json:"driver"`
	Executors []PodStatus `json:"executors"`
}

// PodStatus describes one pod.
type PodStatus struct {
	Pod  string `json:"pod"`
	Node string `json:"node,omitempty"`
	// State is pending, running, stopping, finished or failed. Reason says why it is pending or how it failed.
	State   string    `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	Exit    *int      `json:"exit,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

func statusOf(pod *corev1.Pod) PodStatus {
	s := PodStatus{Pod: pod.Name, Node: pod.Spec.NodeName, Started: pod.CreationTimestamp.Time}
	switch state, end := containerState(pod), endingOf(pod, false); {
	case end != nil:
		s.State, s.Exit, s.Ended = "finished", &end.code, s.Started
		if state.Terminated != nil {
			s.Ended = state.Terminated.FinishedAt.Time
		}
		if end.code != 0 {
			s.State = "failed"
			s.Reason = end.String()
		}
	case pod.DeletionTimestamp != nil:
		s.State = "stopping"
	case state.Running != nil:
		s.State = "running"
	default:
		s.State = "pending"
		s.Reason = pendingReason(pod, nil).Error()
	}
	return s
}

// Applications lists those of the namespace, oldest first, or only the one with this id.
func (c *Cluster) Applications(ctx context.Context, id string) ([]Application, error) {
	selector := appLabel
	if id != "" {
		if _, err := c.driver(ctx, id); err != nil {
			return nil, err
		}
		selector += "=" + id
	}
	list, err := c.listPods(ctx, selector)
	if err != nil {
		return nil, fmt.Errorf("cannot list pods: %w", c.refusal(err))
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	executors := map[string][]PodStatus{}
	for i := range list.Items {
		if pod := &list.Items[i]; pod.Labels[roleLabel] == "executor" {
			executors[pod.Labels[appLabel]] = append(executors[pod.Labels[appLabel]], statusOf(pod))
		}
	}
	apps := []Application{}
	for i := range list.Items {
		if pod := &list.Items[i]; pod.Labels[roleLabel] == "driver" {
			apps = append(apps, Application{pod.Name, pod.Annotations[nameAnnotation], statusOf(pod), append([]PodStatus{}, executors[pod.Name]...)})
		}
	}
	return apps, nil
}

func (c *Cluster) driver(ctx context.Context, id string) (*corev1.Pod, error) {
	pod, err := c.ownPod(ctx, id, "driver")
	if pod == nil && err == nil {
		err = fmt.Errorf("there is no application %q in namespace %s; `iskra status` lists them, and --namespace chooses another", id, c.namespace)
	}
	return pod, err
}

// ownPod returns nil for a pod that is not iskra's, as for one that does not exist.
func (c *Cluster) ownPod(ctx context.Context, name, role string) (*corev1.Pod, error) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pod, err := c.pods.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && pod.Labels[roleLabel] != role {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get pod %s: %w", name, c.refusal(err))
	}
	return pod, nil
}

// Follow copies a driver's output until it ends, and returns its exit status.
func (c *Cluster) Follow(ctx context.Context, id string, stdout, stderr io.Writer) (int, error) {
	pod, err := c.driver(ctx, id)
	if err != nil {
		return 0, err
	}
	f := c.follow(pod)
	defer f.stop()
	streamErr := f.stream(ctx, stdout, stderr)
	pod, end, _ := f.state()
	if end == nil {
		return 0, fmt.Errorf("%w\n%s may still be running: see `iskra status`", cmp.Or(streamErr, ctx.Err()), id)
	}
	warn := warner(stderr)
	if streamErr != nil {
		warn("%v", streamErr)
	}
	switch {
	case end.reason == oomKilled && end.code != 0:
		warn("driver pod %s: %s at its limit of %s; raise kubernetes.driver-memory, or collect less", id, oomKilled, memoryLimit(pod))
	case isDiskEviction(end.reason, end.message):
		warn("driver pod %s: %v", id, &obstacle{reason: end.status(), message: end.message, fix: fixDisk})
	case pod.Status.Reason != "":
		warn("driver pod %s: %v", id, end)
	case end.disrupted:
		warn("driver pod %s was deleted or evicted", id)
	}
	if end.code != 0 {
		c.sweep(ctx, id)
	}
	return end.code, nil
}

// sweep removes what a driver pod that was killed outright could not. The user need not have the
// permission to delete Secrets. Whatever stays goes when the driver pod, which owns it, is deleted.
func (c *Cluster) sweep(ctx context.Context, id string) {
	executors, _ := c.removeExecutors(ctx, fmt.Sprintf("%s=%s,%s=executor", appLabel, id, roleLabel))
	secrets := map[string]bool{secretName(id, 1): true} // it is made before any pod
	for _, pod := range executors {
		secrets[pod.Labels[keyLabel]] = true
	}
	for name := range secrets {
		_ = c.deleteSecret(ctx, name)
	}
}

// Logs copies the output of an application's driver, or of one of its executors.
func (c *Cluster) Logs(ctx context.Context, id, executor string, follow bool, stdout, stderr io.Writer) error {
	pod, err := c.driver(ctx, id)
	if err == nil && executor != "" && executor != "driver" {
		name := executorPodName(id, ident.Executor(strings.TrimPrefix(executor, executorPodName(id, ""))))
		if pod, err = c.ownPod(ctx, name, "executor"); pod == nil && err == nil {
			err = fmt.Errorf("there is no pod %s; an executor's log goes with its pod, and `iskra status %s` lists those that are left", name, id)
		}
	}
	if err != nil {
		return err
	}
	if follow {
		f := c.follow(pod)
		defer f.stop()
		return cmp.Or(f.stream(ctx, stdout, stderr), ctx.Err())
	}
	if s := statusOf(pod); s.State == "pending" {
		return fmt.Errorf("pod %s has no output yet: %s", pod.Name, s.Reason)
	}
	log := c.newLogReader(pod, stdout, stderr)
	if err := log.copy(ctx, false); err != nil {
		return fmt.Errorf("cannot read the output of pod %s: %w", pod.Name, c.refusal(err))
	}
	reportGap(pod, log.copied, stderr)
	return nil
}

// Kill deletes an application's driver pod, which interrupts the program if it is running.
func (c *Cluster) Kill(ctx context.Context, id string) error {
	if _, err := c.driver(ctx, id); err != nil {
		return err
	}
	if err := c.deletePod(ctx, id, nil); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot delete pod %s: %w", id, c.refusal(err))
	}
	return nil
}
