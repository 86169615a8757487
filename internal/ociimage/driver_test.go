package ociimage

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

func parse(t *testing.T, text string) digest.Value {
	t.Helper()
	value, err := digest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

const minimal = `{"context":{"path":"app"},"repository":"example.com/app"}`

func fieldsWith(t *testing.T, more string) digest.Value {
	t.Helper()
	return parse(t, minimal).Merge(parse(t, more))
}

var project = driver.Files{Project: "p", FS: fstest.MapFS{
	"p/app/.dockerignore":      {Data: []byte("# notes\n*.md\n!keep.md\n/logs\n")},
	"p/app/other.dockerignore": {Data: []byte("**/*.go\n")},
	"p/app/bad.dockerignore":   {Data: []byte("[\n")},
}}

func TestKeyFields(t *testing.T) {
	for more, want := range map[string]string{
		`{"context":{"path":"./app/"},"dockerfile":"./Dockerfile","tags":[],"buildArgs":{}}`: `{}`,
		`{"engine":"podman","builder":"b","cache":{"from":"a","to":["b"]}}`:                  `{}`,
		`{"dockerfile":"../d/File","target":"t","buildArgs":{"A":1}}`:                        `{"dockerfile":"d/File","target":"t","buildArgs":{"A":1}}`,
		`{"tags":["b","a","b"],"platforms":["linux/arm64","linux/amd64"]}`:                   `{"tags":["a","b"],"platforms":["linux/amd64","linux/arm64"]}`,
	} {
		if got, faults := Driver().Describe(fieldsWith(t, more), project); faults != nil || !got.KeyFields.Equal(fieldsWith(t, want)) {
			t.Errorf("%s: got %s, %v", more, got.KeyFields, faults)
		}
	}
}

func TestIgnoredFiles(t *testing.T) {
	files := []string{"p/app/a.md", "p/app/keep.md", "p/app/sub/a.md", "p/app/logs/x/y", "p/app/sub/a.go", "p/linked/a.go"}
	for dockerfile, want := range map[string][]string{"Dockerfile": {"p/app/a.md", "p/app/logs/x/y"}, "other": {"p/app/sub/a.go"}} {
		description, faults := Driver().Describe(fieldsWith(t, `{"dockerfile":"`+dockerfile+`"}`), project)
		if faults != nil {
			t.Fatal(faults)
		}
		got := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !description.Inputs.Ignore(file) })
		if !slices.Equal(got, want) || description.Inputs.Files[0].Path != "p/app/"+dockerfile {
			t.Errorf("%s: ignores %q, want %q; names %v", dockerfile, got, want, description.Inputs.Files)
		}
	}
	if _, faults := Driver().Describe(fieldsWith(t, `{"dockerfile":"bad"}`), project); len(faults) != 1 || faults[0].File != "app/bad.dockerignore" {
		t.Errorf("a bad pattern gives %v", faults)
	}
}

func TestInspectNamesTheBadField(t *testing.T) {
	for more, want := range map[string]string{
		`{"repository":"localhost:5000/a_b/c-d","tags":["v1.0"],"registryAuth":{"[::1]:5000":{}}}`: "",
		`{"repository":"example.com/app:v1"}`:                                                      "/repository",
		`{"repository":"https://example.com/app"}`:                                                 "/repository",
		`{"repository":"example.com/App"}`:                                                         "/repository",
		`{"context":{"path":"absent"}}`:                                                            "/context/path",
		`{"dockerfile":"../../../x"}`:                                                              "/dockerfile",
		`{"tags":["a","-b"]}`:                                                                      "/tags/1",
		`{"platforms":["linux/amd64,linux/arm64"]}`:                                                "/platforms/0",
		`{"engine":"buildah","builder":"b"}`:                                                       "/builder",
		`{"buildArgs":{"A=B":1}}`:                                                                  "/buildArgs/A=B",
		`{"registryAuth":{"a.io/b":{}}}`:                                                           "/registryAuth/a.io~1b",
		`{"registryAuth":{"docker.io":{},"index.docker.io":{}}}`:                                   "/registryAuth/index.docker.io",
	} {
		_, faults := Driver().Inspect(driver.InspectRequest{Fields: fieldsWith(t, more), Project: project})
		var got []string
		for _, fault := range faults {
			got = append(got, fault.Field)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %v, want a fault in %q", more, faults, want)
		}
	}
}

func TestBuildArgumentsStayOffTheCommandLineUnlessTheySteerTheEngine(t *testing.T) {
	flags, env := passArguments(parse(t, `{"A_TEXT":"a=b","A_LIST":[1],"A_NULL":null,"DOCKER_HOST":"x"}`))
	if !slices.Equal(flags, []string{"--build-arg=A_LIST", "--build-arg=A_TEXT", "--build-arg=DOCKER_HOST=x"}) ||
		!slices.Equal(env, []string{"A_LIST=[1]", "A_TEXT=a=b"}) {
		t.Errorf("got flags %q and variables %q", flags, env)
	}
}
