package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// A change is the new state of some pods, or a failure to get it.
type change struct {
	pods []corev1.Pod
	gone bool
	// complete, if set, says that pods lists every pod that existed at that time and still does.
	complete time.Time
	err      error
}

// watchLifetime ends a watch that has fallen silent without being closed.
const watchLifetime = 5 * time.Minute

// watchPods sends changes to the selected pods until ctx ends, and then closes the channel.
// Whenever a watch drops it lists again, so nothing that happened in between stays unknown.
func (c *Cluster) watchPods(ctx context.Context, selector string) <-chan change {
	changes := make(chan change)
	send := func(ch change) {
		select {
		case changes <- ch:
		case <-ctx.Done():
		}
	}
	go func() {
		defer close(changes)
		for pause := time.Second; ctx.Err() == nil; sleep(ctx, pause) {
			if err := c.listAndWatch(ctx, selector, send); err != nil && ctx.Err() == nil {
				send(change{err: err})
				pause = min(2*pause, 8*time.Second)
			} else {
				pause = time.Second
			}
		}
	}()
	return changes
}

func (c *Cluster) listAndWatch(ctx context.Context, selector string, send func(change)) error {
	began := time.Now()
	list, err := c.listPods(ctx, selector)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	w, err := c.pods.Watch(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: list.ResourceVersion})
	if err != nil {
		return err
	}
	defer w.Stop()
	send(change{pods: list.Items, complete: began})
	for {
		select {
		case <-ctx.Done():
			return nil
		case ev := <-w.ResultChan():
			pod, ok := ev.Object.(*corev1.Pod)
			if !ok { // closed, or the version is too old
				return nil
			}
			send(change{pods: []corev1.Pod{*pod}, gone: ev.Type == watch.Deleted})
		}
	}
}

func (c *Cluster) listPods(ctx context.Context, selector string) (*corev1.PodList, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return c.pods.List(ctx, metav1.ListOptions{LabelSelector: selector})
}

func sleep(ctx context.Context, d time.Duration) {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
	case <-ctx.Done():
	}
}
