package client

import (
	"errors"
	"fmt"
)

// pageSize is the most that GitHub and GitLab give. Gitea gives fewer.
const pageSize = 100

// maxPages ends a list whose server keeps promising more.
const maxPages = 1000

// allPages returns the items of every page, or none. fetch says whether another page follows.
func allPages[T any](fetch func(page int) (items []*T, more bool, err error)) ([]*T, error) {
	var all []*T
	for page := 1; page <= maxPages; page++ {
		items, more, err := fetch(page)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if item == nil {
				return nil, errors.New("a list holds a null")
			}
		}
		if all = append(all, items...); !more {
			return all, nil
		}
	}
	return nil, fmt.Errorf("a list has more than %d pages", maxPages)
}

func convertAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
