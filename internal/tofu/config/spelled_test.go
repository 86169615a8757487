package config

import "testing"

func TestSpellsSecret(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"admin_pw", "hunter2", true},
		{"Authorization", "Bearer abc", true},
		{"argument", "Authorization: Basic abc", true},
		{"values", "admin:\n  password: hunter2\n", true},
		{"values", "\"oidc\":\r\n  \"clientSecret\": \"abc\"\r\n", true},
		{"credentials", `{"id": "a"}`, true},
		{"credentials", "key.json", false},
		{"compat", "v1", false},
		{"argument", "Authorization: Bearer $TOKEN", false},
		{"authorization", "NONE", false},
		{"values", "password: \"\"\ntoken: null\napiKey: ${key}\nclientSecret: $oidc.secret\nauthToken:\n  name: a\n", false},
		{"values", "existingSecret: db\nsecretKey: password\nautomountServiceAccountToken: true\n", false},
	} {
		if got := SpellsSecret(c.name, c.text); got != c.want {
			t.Errorf("SpellsSecret(%q, %q) = %v", c.name, c.text, got)
		}
	}
}
