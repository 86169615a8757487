//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"testing"

	"nyl/test/servers"
)

// The accounts of examples/aws/environments.yaml.
const (
	stagingAccount    = "111111111111"
	productionAccount = "222222222222"
)

// shopAccount reads what examples/aws has made in an account, from moto itself.
type shopAccount struct {
	servers.Account

	t *testing.T
}

// shopObjects is what an account holds: the address ranges of its VPCs and
// subnets, the descriptions of its secrets, and the names of the rest. It leaves
// out what every account starts with.
type shopObjects struct {
	VPCs, Subnets, Tables, Secrets, Roles, Parameters []string
}

type vpc struct {
	ID        string `xml:"vpcId"`
	CIDR      string `xml:"cidrBlock"`
	IsDefault bool   `xml:"isDefault"`
}

func (a shopAccount) vpcs() []vpc {
	a.t.Helper()
	var answer struct {
		VPCs []vpc `xml:"vpcSet>item"`
	}
	a.Query("ec2", "DescribeVpcs", nil, &answer)
	return slices.DeleteFunc(answer.VPCs, func(v vpc) bool { return v.IsDefault })
}

func (a shopAccount) objects() shopObjects {
	a.t.Helper()
	var found shopObjects
	for _, v := range a.vpcs() {
		var subnets struct {
			CIDRs []string `xml:"subnetSet>item>cidrBlock"`
		}
		a.Query("ec2", "DescribeSubnets", url.Values{"Filter.1.Name": {"vpc-id"}, "Filter.1.Value.1": {v.ID}}, &subnets)
		found.VPCs, found.Subnets = append(found.VPCs, v.CIDR), append(found.Subnets, subnets.CIDRs...)
	}

	var roles struct {
		Names []string `xml:"ListRolesResult>Roles>member>RoleName"`
	}
	a.Query("iam", "ListRoles", nil, &roles)
	found.Roles = roles.Names

	var lists struct {
		TableNames []string
		Parameters []struct{ Name string }
	}
	a.Call("dynamodb", "DynamoDB_20120810.ListTables", map[string]string{}, &lists)
	a.Call("ssm", "AmazonSSM.DescribeParameters", map[string]string{}, &lists)
	found.Tables = lists.TableNames
	for _, parameter := range lists.Parameters {
		found.Parameters = append(found.Parameters, parameter.Name)
	}
	for _, secret := range a.secrets() {
		found.Secrets = append(found.Secrets, secret.Description)
	}
	slices.Sort(found.Subnets)
	slices.Sort(found.Parameters)
	return found
}

func (a shopAccount) want(wanted shopObjects) {
	a.t.Helper()
	if got := a.objects(); fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", wanted) {
		a.t.Fatalf("the account holds %+v, want %+v", got, wanted)
	}
}

type awsSecret struct{ ARN, Description string }

// secrets leaves out those that are deleted, and only kept for recovery.
func (a shopAccount) secrets() []awsSecret {
	a.t.Helper()
	var answer struct{ SecretList []awsSecret }
	a.Call("secretsmanager", "secretsmanager.ListSecrets", map[string]string{}, &answer)
	return answer.SecretList
}

// password returns the one that the data unit has generated.
func (a shopAccount) password() string {
	a.t.Helper()
	var answer struct{ SecretString string }
	a.Call("secretsmanager", "secretsmanager.GetSecretValue", map[string]string{"SecretId": a.secrets()[0].ARN}, &answer)
	var login struct{ Password string }
	if err := json.Unmarshal([]byte(answer.SecretString), &login); err != nil || len(login.Password) != 32 {
		a.t.Fatalf("the secret holds no password of 32 characters: %v", err)
	}
	return login.Password
}

func (a shopAccount) wantParameter(name, value string) {
	a.t.Helper()
	var answer struct{ Parameter struct{ Value string } }
	a.Call("ssm", "AmazonSSM.GetParameter", map[string]string{"Name": name}, &answer)
	if answer.Parameter.Value != value {
		a.t.Fatalf("%s is %q, want %q", name, answer.Parameter.Value, value)
	}
}
