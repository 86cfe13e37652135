package kube

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// DefaultAccount is the service account that driver pods use if it exists and the pod template names no other.
const DefaultAccount = "iskra"

// Setup returns the manifest of a service account with the least role that a driver pod needs.
// With no namespace, the objects go wherever kubectl puts them.
func Setup(namespace, account string) (string, error) {
	if problems := validation.IsDNS1123Subdomain(account); len(problems) > 0 {
		return "", fmt.Errorf("--service-account %q: %s", account, problems[0])
	}
	in := ""
	if namespace != "" {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return "", fmt.Errorf("--namespace %q: %s", namespace, problems[0])
		}
		in = fmt.Sprintf("\n  namespace: %q", namespace)
	}
	return strings.NewReplacer("NAME", fmt.Sprintf("%q", account), " IN", in).Replace(manifest), nil
}

const manifest = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME IN
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: NAME IN
rules:
# Executor pods. Only programs built with the first release use deletecollection.
- apiGroups: [""]
  resources: [pods]
  verbs: [create, list, watch, delete, deletecollection]
# The application's key. The driver reads no Secret.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, delete]
# Why a pod has not started.
- apiGroups: [""]
  resources: [events]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: NAME IN
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: NAME
subjects:
- kind: ServiceAccount
  name: NAME IN
`
