//go:build integration

package integration

import (
	"bufio"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/servers"
)

func TestAWSExampleScript(t *testing.T) {
	t.Parallel()
	moto := servers.StartMoto(t)
	production := shopAccount{moto.Account(t, productionAccount), t}
	staging := shopAccount{moto.Account(t, stagingAccount), t}
	script := startAWSScript(t, moto)

	script.runTo("All of staging is deployed from ")
	script.wantPrinted("NYL-PROMOTION-PENDING")
	staging.wantParameter("/shop-staging/log-level", "debug")

	script.runTo("The network is planned.")
	production.want(shopObjects{})

	script.runTo("The data unit waits.")
	objects := shopObjects{
		VPCs: []string{"10.20.0.0/16"}, Subnets: []string{"10.20.0.0/24", "10.20.1.0/24"},
		Parameters: []string{"/shop-production/vpc-id"},
	}
	production.want(objects)

	project := strings.TrimSuffix(script.runTo("All of production is deployed from "), ".")
	objects.Tables = []string{"shop-production-orders"}
	objects.Secrets = []string{"The login of the administrator"}
	objects.Roles = []string{"shop-production-application"}
	objects.Parameters = []string{"/shop-production/log-level", "/shop-production/password", "/shop-production/queries", "/shop-production/vpc-id"}
	production.want(objects)
	production.wantParameter("/shop-production/vpc-id", production.vpcs()[0].ID)
	production.wantParameter("/shop-production/log-level", "warning")
	states := []string{"production/application.tfstate", "production/data.tfstate", "production/network.tfstate"}
	if got := production.Objects("shop-state-" + productionAccount); !slices.Equal(got, states) {
		t.Errorf("the bucket holds %v, want %v", got, states)
	}
	script.wantPrinted("promoted commit ")
	// This is moto's default account, where a call without the assumed role would act.
	shopAccount{moto.Account(t, "123456789012"), t}.want(shopObjects{})
	password, secretARN := production.password(), production.secrets()[0].ARN
	production.wantParameter("/shop-production/password", "kms:alias/aws/ssm:"+password) // as moto "encrypts" it
	production.wantParameter("/shop-production/queries", "SELECT * FROM orders WHERE id = ?;\nUPDATE orders SET paid = true WHERE id = ?;\n")
	script.wantPrinted(`warning NYL-CHECK-FAILED: check "billed" objects: AWS bills these even while they are idle: aws_secretsmanager_secret`)
	var roles []string
	for _, account := range []string{stagingAccount, productionAccount} {
		roles = append(roles, "arn:aws:iam::"+account+":role/nyl-read", "arn:aws:iam::"+account+":role/nyl-write")
	}
	if got := moto.AssumedRoles(); !slices.Equal(got, roles) {
		t.Errorf("the assumed roles are %v, want %v", got, roles)
	}

	script.runTo("The drift is found.")
	production.wantParameter("/shop-production/log-level", "trace")
	script.wantPrinted(`"trace" -> "warning"`)

	script.runTo("The drift is repaired.")
	production.wantParameter("/shop-production/log-level", "warning")

	script.runTo("Everything is torn down.")
	production.want(shopObjects{})
	staging.want(shopObjects{})
	stored := gitObjects(t, project)
	script.finish()

	t.Log(&script.printed)

	// The ARN is an output, and so shows that these are the texts in which a password would be.
	for name, text := range map[string]string{"the transcript": script.printed.String(), "Git": stored} {
		if strings.Contains(text, password) || !strings.Contains(text, secretARN) {
			t.Errorf("%s must hold the secret's ARN, and not its password", name)
		}
	}
	// The secret also holds the word "orders", which the source spells out.
	script.wantPrinted("create  aws_dynamodb_table.orders")
}

// stagingShop returns a copy of the example, with its lock files, that works on staging.
func stagingShop(t *testing.T, moto *servers.Moto) (*harness.Project, shopAccount) {
	t.Helper()
	staging := shopAccount{moto.Account(t, stagingAccount), t}
	staging.CreateBucket("shop-state-" + stagingAccount)

	p := harness.NewProject(t)
	p.Git("clean", "--force")
	if err := os.CopyFS(p.Dir, os.DirFS(awsExample(t))); err != nil {
		t.Fatal(err)
	}
	p.Replace("nyl.toml", "127.0.0.1:14566", "127.0.0.1:"+moto.Port())
	p.Setenv("NYL_ENVIRONMENT=staging")
	p.Run("update", "provider-locks").Want(0)
	p.Commit("Declare the shop")
	return p, staging
}

var stagingNetwork = shopObjects{
	VPCs: []string{"10.10.0.0/16"}, Subnets: []string{"10.10.0.0/24", "10.10.1.0/24"},
	Parameters: []string{"/shop-staging/vpc-id"},
}

func TestAThrottledCreateIsFinishedOnTheSameApproval(t *testing.T) {
	t.Parallel()
	moto := servers.StartMoto(t)
	p, staging := stagingShop(t, moto)
	p.Replace("environments.yaml", "approval: auto", "approval: {mode: manual, bind: plan, requireDigest: true}")
	p.Replace("providers.yaml", "    default_tags:", "    max_retries: 1\n    default_tags:") // or the provider would retry by itself
	p.Replace("nyl.toml", `delay = "5s"`, `delay = "1ms"`)
	p.Commit("Review staging")
	reviewed := p.JSON(0, "plan", "-u", "network").Units["network"].ChangeDigest

	moto.ThrottleOnce("CreateSubnet")
	p.JSON(0, "reconcile", "-u", "network", "--approve", "network="+reviewed).WantStates("network=current").WantFinding("NYL-RETRIED", "RequestLimitExceeded")
	staging.want(stagingNetwork)
	if history := p.Run("history").Want(0).Stdout; strings.Count(history, "network: begin apply") != 2 || strings.Count(history, "network: apply failed") != 1 {
		t.Errorf("want two attempts on record, of which one failed:\n%s", history)
	}
	p.Run("verify", "-u", "network").Want(0)
}

func TestInterruptedAWSCreateIsNotRepeated(t *testing.T) {
	t.Parallel()
	moto := servers.StartMoto(t)
	p, staging := stagingShop(t, moto)

	isHeld := moto.HoldAnswer("CreateVpc")
	run := p.Start("reconcile", "-u", "network", "-o", "json")
	run.WaitFor("moto to create the VPC", isHeld)
	run.Signal(syscall.SIGTERM)
	run.Wait().Want(4).Report().WantStates("network=failed").WantFinding("NYL-CREATE-UNCONFIRMED", "aws_vpc.main")
	orphan := shopObjects{VPCs: []string{"10.10.0.0/16"}}
	staging.want(orphan)

	// Staging needs no approval otherwise, and here a name without a digest is none.
	waiting := p.JSON(2, "reconcile", "-u", "network", "--approve", "network").WantStates("network=awaiting-approval")
	namesVPC := func(reason string) bool { return strings.Contains(reason, "aws_vpc.main") }
	if !slices.ContainsFunc(waiting.Units["network"].Reasons, namesVPC) {
		t.Errorf("no reason names the unconfirmed create: %s", waiting.Result)
	}
	staging.want(orphan)

	// The user finds the VPC that no state knows, deletes it, and approves the plan.
	staging.Query("ec2", "DeleteVpc", url.Values{"VpcId": {staging.vpcs()[0].ID}}, &struct{}{})
	p.JSON(0, "reconcile", "-u", "network", "--approve", "network="+waiting.Units["network"].ChangeDigest).WantExecuted("network")
	staging.want(stagingNetwork)
	if recorded := strings.TrimSpace(p.Run("get", "output", "network/vpc_id").Want(0).Stdout); recorded != staging.vpcs()[0].ID {
		t.Errorf("nyl has recorded the VPC %s, and moto holds %v", recorded, staging.vpcs())
	}
}

func awsExample(t *testing.T) string {
	t.Helper()
	return filepath.Join(testenv.Root(t), "examples", "aws")
}

// gitObjects returns the content of every object of a repository.
func gitObjects(t *testing.T, dir string) string {
	t.Helper()
	git := exec.Command("git", "cat-file", "--batch-all-objects", "--batch")
	git.Dir, git.Env = dir, testenv.Environ(t)
	objects, err := git.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(objects)
}

// awsScript is a run of examples/aws/run.sh that pauses after each step.
type awsScript struct {
	t       *testing.T
	cmd     *exec.Cmd
	input   io.Writer
	output  *bufio.Scanner
	printed strings.Builder
	paused  bool
}

func startAWSScript(t *testing.T, moto *servers.Moto) *awsScript {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(awsExample(t), "run.sh"))
	cmd.Env = slices.Concat(harness.Environ(t), []string{"MOTO_PORT=" + moto.Port(), "PAUSE=1"})
	cmd.Env = append(cmd.Env, unusableAWSSettings(t)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }

	input, errInput := cmd.StdinPipe()
	output, errOutput := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := errors.Join(errInput, errOutput, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // finish reads the status of a script that was not stopped
	return &awsScript{t: t, cmd: cmd, input: input, output: bufio.NewScanner(output)}
}

// unusableAWSSettings returns the variables of a user whose own AWS settings
// would fail any unit that read them.
func unusableAWSSettings(t *testing.T) []string {
	t.Helper()
	home := testenv.TempDir(t)
	profile := &fstest.MapFile{Data: []byte("[default]\nsource_profile = missing\nrole_arn = missing\n")}
	if err := os.CopyFS(home, fstest.MapFS{".aws/config": profile, ".aws/credentials": profile}); err != nil {
		t.Fatal(err)
	}
	return []string{"HOME=" + home, "AWS_PROFILE=missing", "AWS_ENDPOINT_URL_EC2=missing"}
}

// runTo lets the script go on to its next pause, whose message must start with
// the text. It returns the rest of the message.
func (s *awsScript) runTo(text string) string {
	s.t.Helper()
	message, paused := s.next()
	rest, matches := strings.CutPrefix(message, text)
	if !paused || !matches {
		s.t.Fatalf("the script did not pause with %q:\n%s", text, &s.printed)
	}
	return rest
}

func (s *awsScript) finish() {
	s.t.Helper()
	if _, paused := s.next(); paused {
		s.t.Fatalf("the script has another step:\n%s", &s.printed)
	}
	if err := s.cmd.Wait(); err != nil {
		s.t.Fatalf("%v:\n%s", err, &s.printed)
	}
}

func (s *awsScript) next() (message string, paused bool) {
	s.t.Helper()
	if s.paused {
		if _, err := io.WriteString(s.input, "\n"); err != nil {
			s.t.Fatal(err)
		}
	}
	for s.output.Scan() {
		s.printed.WriteString(s.output.Text() + "\n")
		if message, s.paused = strings.CutSuffix(s.output.Text(), " Press Enter to go on."); s.paused {
			return message, true
		}
	}
	return "", false
}

func (s *awsScript) wantPrinted(text string) {
	s.t.Helper()
	if !strings.Contains(s.printed.String(), text) {
		s.t.Errorf("the script did not print %s:\n%s", text, &s.printed)
	}
}
