package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/iskra-go/iskra/internal/net/secure"
)

// A keySecret is the Secret that carries an application's key to its executor pods.
//
// A driver pod that is killed outright cleans nothing up, and may have nobody attached to do it instead. But a pod
// reads the key only once, as it starts. So the Secret exists only while executors are on their way, and is made
// again, with the same name and key, for those that come later.
type keySecret struct {
	cluster *Cluster
	object  *corev1.Secret
	// A call that fails may still have had its effect, and then neither of these is set.
	present, absent bool
}

// secretName is that of a driver pod's nth application, counting from 1.
func secretName(driver string, n int64) string { return fmt.Sprintf("%s-key-%d", driver, n) }

func newKeySecret(c *Cluster, name string, owner metav1.OwnerReference, key secure.Key) *keySecret {
	return &keySecret{cluster: c, absent: true, object: &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, OwnerReferences: []metav1.OwnerReference{owner},
			Labels: map[string]string{managedByLabel: "iskra", appLabel: owner.Name},
		},
		// A kubelet does not watch an immutable Secret, so its deletion does not disturb the pods that have it.
		Immutable: new(true),
		Data:      map[string][]byte{keyFile: []byte(key.Reveal())},
	}}
}

func (s *keySecret) create(ctx context.Context) error {
	if s.present {
		return nil
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	_, err := s.cluster.secrets.Create(ctx, s.object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) { // from an earlier try whose answer was lost
		err = nil
	}
	s.present = err == nil
	s.absent = s.absent && apierrors.IsForbidden(err)
	return err
}

// createWithin tries again for as long as an obstacle may clear.
func (s *keySecret) createWithin(ctx context.Context, timeout time.Duration) error {
	var stall stall
	for ; ; time.Sleep(retryPause) {
		err := s.create(ctx)
		if err == nil {
			return nil
		}
		o := s.cluster.refusal(err)
		if _, expired := stall.note(o, timeout); expired {
			return o
		}
	}
}

func (s *keySecret) remove(ctx context.Context) error {
	if s.absent {
		return nil
	}
	err := s.cluster.deleteSecret(ctx, s.object.Name)
	s.present, s.absent = false, err == nil
	return err
}

func (c *Cluster) deleteSecret(ctx context.Context, name string) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return ignoreNotFound(c.secrets.Delete(ctx, name, metav1.DeleteOptions{}))
}
