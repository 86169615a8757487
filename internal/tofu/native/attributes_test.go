package native

import "testing"

func TestAMarkThatOnlyThePlanHasIsFoundInTheState(t *testing.T) {
	plan, _, _ := summarise(t, planOf([]string{`{"address": "module.db[\"a\"].random_password.main[0]", "mode": "managed", "change": {
		"actions": ["create"], "after": {}, "after_unknown": {"id": true, "result": true}, "after_sensitive": {"result": true}}}`}))
	state, err := ParseState([]byte(`{"version": 4, "lineage": "l", "resources": [{
		"module": "module.db[\"a\"]", "mode": "managed", "type": "random_password", "name": "main",
		"instances": [{"index_key": 0, "attributes": {"id": "none", "result": "canary"}, "sensitive_attributes": []}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	found := state.MarkedAttributes(plan.PendingAttributes())
	if len(found) != 1 || found[0].Value.Text() != "canary" || found[0].Name != "result" || found[0].Resource != "module.db.random_password.main" {
		t.Errorf("found %v", found)
	}
}
