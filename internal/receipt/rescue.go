package receipt

import (
	"bytes"
	"context"
	"io"
	"strings"

	"filippo.io/age"

	"nyl/internal/finding"
	"nyl/internal/unit"
)

// Seal encrypts a native state to age recipients.
func Seal(state []byte, recipients []string) ([]byte, error) {
	var sealed bytes.Buffer
	var encrypter io.WriteCloser
	parsed, err := age.ParseRecipients(strings.NewReader(strings.Join(recipients, "\n")))
	if err == nil {
		encrypter, err = age.Encrypt(&sealed, parsed...)
	}
	if err != nil {
		// The cause is left out: it may quote a private key that was given by mistake.
		return nil, finding.Errorf(CodeRescue, "can't encrypt to rescue.age_recipients").
			WithHint("list age public keys of one kind, as `age-keygen -y` prints them")
	}
	if _, err := encrypter.Write(state); err != nil {
		return nil, err
	}
	if err := encrypter.Close(); err != nil {
		return nil, err
	}
	return sealed.Bytes(), nil
}

// IsSealed reports whether Seal made some content.
func IsSealed(content []byte) bool { return bytes.HasPrefix(content, []byte("age-encryption.org/")) }

// Unseal decrypts what Seal made, with the content of an age identity file.
func Unseal(sealed, identityFile []byte) ([]byte, error) {
	identities, err := age.ParseIdentities(bytes.NewReader(identityFile))
	if err != nil {
		return nil, finding.Errorf(CodeRescue, "the identity file holds something other than age keys").
			WithHint("give a file as `age-keygen` writes it, without a passphrase")
	}
	var state []byte
	plain, err := age.Decrypt(bytes.NewReader(sealed), identities...)
	if err == nil {
		state, err = io.ReadAll(plain)
	}
	if err != nil {
		return nil, finding.Errorf(CodeRescue, "can't decrypt the rescued state: %v", err).
			WithHint("give the identity of one of the rescue.age_recipients that were set when it was rescued")
	}
	return state, nil
}

// Rescued returns a unit's rescued native state, still sealed.
func (s *Store) Rescued(ctx context.Context, env unit.EnvironmentName, name unit.Name) ([]byte, error) {
	snap, _, err := s.snapshots.current(ctx, env)
	if err != nil {
		return nil, err
	}
	blob := snap.rescued.File(rescuedFile(name))
	if blob == "" {
		return nil, finding.Errorf(CodeRescue, "the state of environment %q holds no rescued state of unit %q", env, name).
			WithHint("without rescue.age_recipients, it stays on the machine that ran the unit; `nyl history %s` says which run that was", name)
	}
	return s.at.Repo.ReadObject(ctx, string(blob))
}
