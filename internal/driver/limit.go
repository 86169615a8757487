package driver

// StateLimiter is a Driver some of whose backends can store only so much.
type StateLimiter interface {
	// StateLimit returns the most NativeState.Bytes that a scope can hold, or zero for any number.
	StateLimit(Scope) int
}

// StateLimit returns a kind's, or zero.
func (s Set) StateLimit(kind Kind, scope Scope) int {
	d, _ := s.For(kind)
	if limiter, ok := d.(StateLimiter); ok {
		return limiter.StateLimit(scope)
	}
	return 0
}
