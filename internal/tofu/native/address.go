package native

import (
	"nyl/internal/digest"
	"nyl/internal/secret"
)

func maskAddress(masker *secret.Masker, text string) string {
	return masker.MaskValue(digest.String(text)).Text()
}
