package command_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/command"
	"nyl/internal/digest"
	"nyl/internal/driver"
)

func TestAScriptInAShellStringIsWarnedOfAndIsNoInput(t *testing.T) {
	project := driver.Files{Project: ".", FS: fstest.MapFS{"deploy.sh": {}, "my script.sh": {}, "job/run.sh": {}}}
	for written, hint := range map[string]string{
		`"command": ["sh", "-c", "./deploy.sh up"]`:                                "set files: ['deploy.sh']",
		`"command": ["env", "A=1", "bash", "-ec", "true;\"$PWD/deploy.sh\" up"]`:   "set files: ['deploy.sh']",
		`"command": ["sh", "-c", "sh 'my script.sh'"], "files": []`:                "add 'my script.sh' to files",
		`"command": ["true"], "teardown": ["sh", "-c", "cd job && ./run.sh"]`:      "set files: ['job/run.sh']",
		`"command": ["sh", "-c", "./run.sh; . ../deploy.sh"], "workingDir": "job"`: "set files: ['job/**', 'deploy.sh']",
		`"command": ["sh", "-c", "./run.sh up"], "workingDir": "job"`:              "",
		`"command": ["sh", "-c", "/deploy.sh job ../x"]`:                           "",
		`"command": ["echo", "see deploy.sh"]`:                                     "",
	} {
		fields, err := digest.Parse([]byte("{" + written + "}"))
		if err != nil {
			t.Fatal(err)
		}
		if description, _ := command.Driver().Describe(fields, project); len(description.Inputs.Files) > 0 {
			t.Errorf("%s: the key gains %v", written, description.Inputs.Files)
		}
		_, faults := command.Driver().Inspect(driver.InspectRequest{Fields: fields, Project: project, Covered: func(name string) bool {
			return strings.Contains(written, "workingDir") && strings.HasPrefix(name, "job/")
		}})
		if len(faults) != min(1, len(hint)) || hint != "" && (faults.HasErrors() || faults[0].Code != command.CodeFileUncovered || faults[0].Hint != hint) {
			t.Errorf("%s: got %v, want the hint %q", written, faults, hint)
		}
	}
}
