package unit

import (
	"testing"
	"time"
)

func TestPromotion(t *testing.T) {
	t.Parallel()
	project, faults := tree{"e.yaml": envDoc("dev", "") + envDoc("staging", "promotion: {from: dev}") +
		envDoc("production", "values: {wait: 1d}, promotion: {from: staging, soak: '{{ values.wait }}'}")}.load()
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	production, _ := project.Environment("production")
	if got, want := *production.Rules.Promotion, (Promotion{From: "staging", Soak: Duration(24 * time.Hour)}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	same(t, []bool{project.PromotesFrom("dev"), project.PromotesFrom("staging"), project.PromotesFrom("production")}, "[true true false]")
}

func TestPromotionFaults(t *testing.T) {
	t.Parallel()
	for want, documents := range map[string]string{
		`e.yaml:9|unknown environment "stagin"|staging`: envDoc("staging", "") + envDoc("production", "promotion: {from: stagin}"),
		"NYL-GRAPH-CYCLE|a from a":                      envDoc("a", "promotion: {from: a}"),
		"e.yaml:9|a from c from b from a": envDoc("b", "promotion: {from: a}") + envDoc("a", "promotion: {from: c}") +
			envDoc("c", "promotion: {from: b}") + envDoc("d", "promotion: {from: c}"),
		`soak "soon" is not a span`: envDoc("a", "") + envDoc("b", "promotion: {from: a, soak: soon}"),
		"from":                      envDoc("a", "promotion: {soak: 1h}"),
		"promotion":                 envDoc("a", "") + envDoc("b", "promotion: a"),
	} {
		tree{"e.yaml": documents}.wantFault(t, want)
	}
}
