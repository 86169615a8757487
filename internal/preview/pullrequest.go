package preview

import (
	"encoding/json"
	"strconv"
	"strings"
)

// EventVariable names the file in which GitHub, Gitea and Forgejo describe what started a job.
const EventVariable = "GITHUB_EVENT_PATH"

// PullRequest returns the number of the pull request that a CI job runs for, or zero. event
// is the content of the EventVariable's file: once a pull request is merged, only that names it.
func PullRequest(variable func(string) string, event []byte) int {
	var described struct {
		PullRequest struct {
			Number int `json:"number"`
		} `json:"pull_request"`
	}
	if json.Unmarshal(event, &described) == nil && described.PullRequest.Number > 0 {
		return described.PullRequest.Number
	}
	var inRef string
	if rest, ok := strings.CutPrefix(variable("GITHUB_REF"), "refs/pull/"); ok {
		inRef, _, _ = strings.Cut(rest, "/")
	}
	for _, text := range []string{inRef, variable("CI_MERGE_REQUEST_IID"), variable("CI_EXTERNAL_PULL_REQUEST_IID")} {
		if number, err := strconv.Atoi(text); err == nil && number > 0 {
			return number
		}
	}
	return 0
}
