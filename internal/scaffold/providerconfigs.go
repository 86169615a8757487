package scaffold

import (
	"slices"
	"strconv"

	"nyl/internal/digest"
	"nyl/internal/proposal"
)

// backendUser is a new unit whose backend is known.
type backendUser struct {
	unit        *proposal.Document
	backendType string
	// lacksBlock says that nyl has to generate the module's backend block.
	lacksBlock bool
}

func (u backendUser) field() int {
	return slices.IndexFunc(u.unit.Spec, func(f proposal.Field) bool { return f.Name == "backend" })
}

// store returns the settings that say nothing of the one state.
func (u backendUser) store() digest.Value {
	if at := u.field(); at >= 0 && u.unit.Spec[at].Value.Type() == digest.TypeObject && u.backendType != localBackend {
		return u.unit.Spec[at].Value.Without(keySetting(u.backendType), "workspace_key_prefix", "lock_address", "unlock_address")
	}
	return digest.Value{}
}

// shareBackends moves the settings that several units have in common into ProviderConfigs, and returns those.
func shareBackends(r proposal.Repository, users []backendUser) (configs []*proposal.Document) {
	const fewestUnits, fewestSettings = 3, 2
	for len(users) > 0 {
		first := users[0]
		isLike := func(u backendUser) bool {
			return u.backendType == first.backendType && u.lacksBlock == first.lacksBlock && u.store().Equal(first.store())
		}
		store := first.store()
		alike := slices.DeleteFunc(slices.Clone(users), func(u backendUser) bool { return !isLike(u) })
		users = slices.DeleteFunc(users, isLike)
		if !first.lacksBlock && (len(alike) < fewestUnits || store.Len() < fewestSettings) {
			continue
		}
		shared := &proposal.Document{Kind: proposal.KindProviderConfig, Name: freeConfigName(r, configs, first.backendType+"-state"), Spec: []proposal.Field{
			{Name: "type", Value: digest.String(first.backendType)}, {Name: "config", Value: unlessEmpty(store)},
		}}
		configs = append(configs, shared)
		for _, u := range alike {
			at := u.field()
			if store.Len() > 0 {
				u.unit.Spec[at].Value = unlessEmpty(u.unit.Spec[at].Value.Without(store.Names()...))
			}
			u.unit.Spec = slices.Insert(u.unit.Spec, at, proposal.Field{Name: "context", Value: digest.Object(nil).With("backend", digest.String(shared.Name))})
		}
	}
	return configs
}

func freeConfigName(r proposal.Repository, configs []*proposal.Document, base string) string {
	name := base
	for n := 2; slices.ContainsFunc(configs, func(d *proposal.Document) bool { return d.Name == name }) ||
		slices.ContainsFunc(r.Existing, func(e proposal.Existing) bool { return e.Kind == proposal.KindProviderConfig && e.Name == name }); n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	return name
}
