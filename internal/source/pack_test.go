package source

import (
	"bytes"
	"os"
	"testing"
)

func TestACheckoutFromAPackIsThatFromTheRepository(t *testing.T) {
	f := newFixture(t, "a", "dir/with space", "script")
	f.Write("same as a", string(must(os.ReadFile(f.at("a")))))
	f.Write("empty", "")
	f.link("link", "a")
	check(os.Chmod(f.at("script"), 0o755))
	f.Commit("first")
	request := CheckoutRequest{Place: place, Tree: f.working().Base().id}
	var pack bytes.Buffer
	check(WritePack(t.Context(), f.repo, request.Tree, &pack))

	packs := NewPacks(t.TempDir())
	defer packs.Close()
	check(packs.Add(bytes.NewReader(pack.Bytes())))
	checkOut := func(from Objects) string {
		c := must(NewPool(from, t.TempDir()).Checkout(t.Context(), request))
		defer func() { check(c.Release()) }()
		return describe(c.Source)
	}
	if got, want := checkOut(packs), checkOut(f.repo); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}

	wantCode(t, packs.Add(bytes.NewReader(pack.Bytes()[:pack.Len()-1])), CodeCheckout)
	pack.Bytes()[pack.Len()-6] ^= 1
	wantCode(t, packs.Add(&pack), CodeCheckout)
}
