package conf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// MinExecutorMemory is the least executor.memory that leaves room for any work.
const MinExecutorMemory = 16 << 20

// KubernetesSlowStart is the time that a pod gets for a start that is under way, such as the pull of a large image.
const KubernetesSlowStart = 10 * time.Minute

const envPrefix = "ISKRA_"

// EnvName returns the environment variable that sets key.
func EnvName(key string) string {
	return envPrefix + strings.Map(func(r rune) rune {
		if r == '.' || r == '-' {
			return '_'
		}
		return r
	}, strings.ToUpper(key))
}

// Keys lists the key of every setting.
func Keys() []string {
	var keys []string
	for _, s := range new(Config).settings() {
		keys = append(keys, s.key)
	}
	return keys
}

// Load builds a Config. A key in explicit outranks its variable in environ,
// which has the form of [os.Environ]; an empty variable counts as unset.
// The error reports every bad setting, not just the first.
func Load(explicit map[string]string, environ []string) (*Config, error) {
	env := map[string]string{}
	for _, entry := range environ {
		if name, v, _ := strings.Cut(entry, "="); strings.HasPrefix(name, envPrefix) {
			env[name] = v
		}
	}
	c := &Config{given: map[string]string{}}
	var errs []error
	for _, s := range c.settings() {
		variable, origin := EnvName(s.key), ""
		v, given := explicit[s.key]
		if !given && env[variable] != "" {
			v, given = env[variable], true
			origin = " (from " + variable + ")"
		}
		delete(env, variable)
		switch {
		case given:
			c.given[s.key] = v
		case s.described():
			continue
		default:
			v = s.def
		}
		if err := s.value.parse(v); err != nil {
			errs = append(errs, fmt.Errorf("setting %s%s: %w", s.key, origin, err))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(explicit)) {
		if !c.IsSet(key) {
			errs = append(errs, unknownKey(key))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if env[name] != "" {
			errs = append(errs, misspeltVariable(name))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	c.derive()
	if err := c.check(); err != nil {
		return nil, err
	}
	return c, nil
}

func (s setting) described() bool { return strings.HasPrefix(s.def, "(") }

// derive fills in the defaults that depend on the host or on other settings.
func (c *Config) derive() {
	if c.Name == "" && len(os.Args) > 0 {
		c.Name = strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	}
	c.LocalDir = cmp.Or(c.LocalDir, os.TempDir())
	c.SecretFile = cmp.Or(c.SecretFile, DefaultSecretFile())
	c.HeartbeatInterval = cmp.Or(c.HeartbeatInterval, c.ExecutorTimeout/10)
	if c.Master.Kind == Kubernetes { // which offers nothing: a pod has to say what it wants
		c.ExecutorCores = cmp.Or(c.ExecutorCores, 1)
		c.ExecutorMemory = cmp.Or(c.ExecutorMemory, 1<<30)
		if !c.DynamicAllocation {
			c.ExecutorInstances = cmp.Or(c.ExecutorInstances, 2)
		}
	}
	c.deriveKubernetesTimeouts()
	if c.Master.Kind == LocalCluster {
		c.ExecutorMemory = c.Master.Memory
	} else if c.ExecutorMemory == 0 {
		c.ExecutorMemory = HostMemory() / 2
	}
	if !c.IsSet("shuffle.service") {
		c.ShuffleService = c.Master.Kind == Standalone
	}
	for key, wait := range map[string]*time.Duration{
		"locality.wait.process": &c.LocalityWaitProcess,
		"locality.wait.node":    &c.LocalityWaitNode,
		"locality.wait.rack":    &c.LocalityWaitRack,
	} {
		if !c.IsSet(key) {
			*wait = c.LocalityWait
		}
	}
	// Only workers have a service, and one environment should suit every master.
	c.ShuffleService = c.ShuffleService && c.Master.Kind == Standalone
}

// deriveKubernetesTimeouts leaves time for an autoscaler to add a node.
func (c *Config) deriveKubernetesTimeouts() {
	const provisioning = 15 * time.Minute // after which the Cluster Autoscaler itself gives a node up
	if c.IsSet("kubernetes.pending-timeout") {
		c.KubernetesNodeTimeout = cmp.Or(c.KubernetesNodeTimeout, c.KubernetesPendingTimeout)
	}
	c.KubernetesNodeTimeout = cmp.Or(c.KubernetesNodeTimeout, provisioning)
	// The pods' provider knows why there is no executor, so the scheduler must not give up before it.
	if c.Master.Kind == Kubernetes && !c.IsSet("scheduler.no-executors-timeout") {
		c.NoExecutorsTimeout = max(c.KubernetesNodeTimeout, c.KubernetesPendingTimeout) + KubernetesSlowStart
	}
}

// check refuses settings that are each valid but contradict one another.
func (c *Config) check() error {
	switch {
	case c.HeartbeatInterval >= c.ExecutorTimeout:
		return fmt.Errorf("setting executor.heartbeat-interval: %v is not below executor.timeout (%v), so every executor would be lost; lower it or leave it unset",
			c.HeartbeatInterval, c.ExecutorTimeout)
	case c.MaxExecutors != 0 && c.MinExecutors > c.MaxExecutors:
		return fmt.Errorf("setting dynamic-allocation.min-executors: %d is above dynamic-allocation.max-executors (%d); lower the one or raise the other",
			c.MinExecutors, c.MaxExecutors)
	case c.MaxDirectResultSize > c.MaxMessageSize/2:
		return fmt.Errorf("setting task.max-direct-result-size: %s is above half of network.max-message-size (%s); lower the one or raise the other",
			FormatSize(c.MaxDirectResultSize), FormatSize(c.MaxMessageSize))
	}
	return nil
}

// DefaultSecretFile is where the cluster's secret is kept unless secret-file
// says otherwise. It is empty for a user who has no config directory.
func DefaultSecretFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "iskra", "secret")
}
