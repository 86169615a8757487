package forges

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"nyl/internal/forge"
	"nyl/internal/git"
)

// fakePageSize stands for the forges' 100, whatever a request asks for.
const fakePageSize = 3

// call is one request to a fake, by a known user.
type call struct {
	http.ResponseWriter
	*http.Request
	user     forge.User
	readOnly bool
}

// routes gives each handler a call under the fake's lock.
type routes struct {
	*http.ServeMux
	fake  *fake
	token func(*http.Request) string
}

func (r routes) on(pattern string, handle func(call)) {
	r.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
		f, token := r.fake, r.token(request)
		defer f.lock()()
		if token == f.ReadOnlyToken() {
			handle(call{w, request, f.user(Bot), true})
		} else if i := slices.IndexFunc(f.users, func(user forge.Login) bool { return f.Token(user) == token }); i >= 0 {
			handle(call{w, request, f.user(f.users[i]), false})
		} else {
			refuse(w, http.StatusUnauthorized, "Bad credentials")
		}
	})
}

// onPull is for a pattern with {n}.
func (r routes) onPull(pattern string, handle func(call, *fakePull)) {
	r.on(pattern, func(c call) {
		if n := c.number("n"); n >= 1 && n <= len(r.fake.pulls) {
			handle(c, r.fake.pulls[n-1])
		} else {
			c.notFound()
		}
	})
}

func (c call) number(name string) int {
	n, _ := strconv.Atoi(c.PathValue(name)) // 0 is nothing's number
	return n
}

func (c call) commit() git.CommitID { return git.CommitID(c.PathValue("sha")) }

func (c call) ok(body object) { reply(c.ResponseWriter, http.StatusOK, body) }

func (c call) created(body object) { reply(c.ResponseWriter, http.StatusCreated, body) }

func (c call) refuse(status int, message string) { refuse(c.ResponseWriter, status, message) }

func (c call) notFound() { c.refuse(http.StatusNotFound, "Not Found") }

// fields returns the strings of the request's JSON body.
func (c call) fields() map[string]string {
	var body object
	_ = json.NewDecoder(c.Body).Decode(&body) // each handler refuses what is missing
	fields := map[string]string{}
	for name, value := range body {
		fields[name], _ = value.(string)
	}
	return fields
}

// page answers with the page that was asked for, and the headers that lead to the next.
func (c call) page(items []object) {
	query := c.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	page = max(page, 1)
	start, end := min((page-1)*fakePageSize, len(items)), min(page*fakePageSize, len(items))
	if end < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		c.ResponseWriter.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.EscapedPath(), query.Encode()))
		c.ResponseWriter.Header().Set("X-Next-Page", query.Get("page"))
	}
	reply(c.ResponseWriter, http.StatusOK, append([]object{}, items[start:end]...))
}

// pullsWhere returns the newest first, as both forges do.
func (f *fake) pullsWhere(show func(*fakePull) object, keep func(*fakePull) bool) []object {
	var found []object
	for _, pull := range slices.Backward(f.pulls) {
		if keep(pull) {
			found = append(found, show(pull))
		}
	}
	return found
}

func (f *fake) commentsOf(pull *fakePull, show func(*fakeComment) object) []object {
	var found []object
	for _, comment := range f.comments {
		if comment.pull == pull.Number {
			found = append(found, show(comment))
		}
	}
	return found
}
