package receipt

// The format version names a set of stored fields. A reader refuses a field that it
// does not know, since writing the record again would drop it.
//
// A state is stamped with the lowest format that holds it. So an older nyl reads
// it for as long as no newer feature is in use, and a team can upgrade one
// machine at a time.
const (
	format1 = 1
	format2 = 2

	newestFormat = format2
)

// lowestFormat returns the format that an environment's header must state. It
// must know each stored field, and each value, that format 1 lacks:
// TestEveryNewerFieldRaisesTheFormat fails for a field that it misses.
func (snap *snapshot) lowestFormat() int {
	for _, r := range snap.records {
		if r.needsFormat2() {
			return format2
		}
	}
	return format1
}

func (r *Record) needsFormat2() bool {
	if r.Sent == nil {
		return false
	}
	for _, output := range r.Sent.Spec.Outputs {
		if output.Public {
			return true
		}
	}
	return len(r.Sent.Spec.ExternalGlobs) > 0
}
