package rigtest

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/iskra-go/iskra/internal/testing/filetest"
)

// The rules are what docs/kubernetes.md asks for, without the optional ones. Change them only together.
const (
	userRules = `[{apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]},
  {apiGroups: [""], resources: [pods/log], verbs: [get]},
  {apiGroups: [""], resources: [pods/attach], verbs: [create, get]}]`
	driverRules = `[{apiGroups: [""], resources: [pods], verbs: [create, list, watch, delete]},
  {apiGroups: [""], resources: [secrets], verbs: [create, delete]},
  {apiGroups: [""], resources: [events], verbs: [list]}]`
)

// allow makes a service account if there is none, and binds it to a new role.
func (n *namespace) allow(account, role, rules string) {
	n.Helper()
	n.kubectl(fmt.Sprintf(`apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[2]s}
rules: %[3]s
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[2]s}
subjects: [{kind: ServiceAccount, name: %[1]s}]
`, account, role, rules), "apply", "--validate=false", "-f", "-")
}

// grant gives the user one of the optional permissions.
func (n *namespace) grant(resource, verb string) {
	n.Helper()
	n.allow("user", resource, fmt.Sprintf(`[{apiGroups: [""], resources: [%s], verbs: [%s]}]`, resource, verb))
}

func (n *namespace) addUser() {
	n.Helper()
	n.allow("user", "user", userRules)
	n.logIn(&clientcmdapi.AuthInfo{Token: n.userToken()})
}

func (n *namespace) userToken() string {
	return strings.TrimSpace(n.kubectl("", "create", "token", "user"))
}

// logIn makes the user's kubeconfig, for the administrator's cluster.
func (n *namespace) logIn(credentials *clientcmdapi.AuthInfo) {
	config := filetest.Must(clientcmd.LoadFromFile(os.Getenv("KUBECONFIG")))
	config.AuthInfos = map[string]*clientcmdapi.AuthInfo{config.Contexts[config.CurrentContext].AuthInfo: credentials}
	n.kubeconfig = n.file(string(filetest.Must(clientcmd.Write(*config))))
}

func TestWholeLifeOnDocumentedPermissions(t *testing.T) {
	n := bareNamespace(t)
	n.allow("iskra", "iskra", driverRules)
	r := n.job("sum", "--detach")
	if err := r.cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	id := strings.TrimSpace(r.stdout.String())
	n.awaitArrivals("map", 2)
	n.await("the pods' status", func() bool { return strings.Count(n.iskra("status", id), "running") == 4 })
	n.iskra("logs", id, "1")
	n.open("map")
	n.await("the application to end", func() bool { return strings.Contains(n.iskra("status"), "finished") })
	if left := n.leftovers(); left != "" {
		t.Errorf("the application left behind:\n%s", left)
	}
	if got := n.iskra("logs", "--follow", id); got != sum {
		t.Errorf("logs printed %q", got)
	}
	n.iskra("kill", id)
	n.await("the driver pod to go", func() bool { return len(n.pods("driver")) == 0 })
}

// The issuer hands out the token of the user's service account, which is a JWT that the API server accepts.
func TestOIDC(t *testing.T) {
	n := newNamespace(t)
	token := n.userToken()
	issuer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer := map[string]string{"token_endpoint": "https://" + r.Host + "/token"}
		switch {
		case r.URL.Path != "/token":
		case r.FormValue("refresh_token") == "valid":
			answer = map[string]string{"access_token": "unused", "id_token": token}
		default:
			w.WriteHeader(http.StatusBadRequest)
			answer = map[string]string{"error": "invalid_grant"}
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	defer issuer.Close()
	authority := n.file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	logIn := func(refreshToken string) {
		n.logIn(&clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			"idp-issuer-url": issuer.URL, "idp-certificate-authority": authority, "client-id": "kubectl", "refresh-token": refreshToken,
		}}})
	}

	logIn("revoked")
	n.job("sum").expect(1, "invalid_grant", "renew the credentials")
	logIn("valid")
	n.open("map")
	if got := n.job("sum").expect(0); got != sum {
		t.Errorf("got %q, want %q", got, sum)
	}
	if saved := filetest.Must(os.ReadFile(n.kubeconfig)); !strings.Contains(string(saved), token) {
		t.Error("the new token is not in the kubeconfig")
	}
}
