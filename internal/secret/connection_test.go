package secret

import (
	"strings"
	"testing"
)

func maskerOfPlainVariable(t *testing.T, value string) *Masker {
	t.Helper()
	admitted, err := Admit(Admission{Passthrough: []string{"DB"}}, []string{"DB=" + value})
	if err != nil {
		t.Fatal(err)
	}
	return knowing(admitted.Sensitive...)
}

func TestPasswordsOfEachDialect(t *testing.T) {
	// PW marks the password's place.
	for _, form := range []string{
		`h:6379,password=PW`, `h:6379,password=PW,ssl=True`, `password=PW,ssl=True`, `h:6379, password=PW, ssl=True`,
		`Server=h;Pass=PW`, `Server=h;PW=PW;Uid=app`, `host=h sslpassword=PW`, `a=b,api-key=PW`, `endpoint=h;secret_key=PW`,
		`root:PW@tcp(h)/db`, `root:PW@unix(/run/my.sock)/db?tls=true`, `root:PW@/db`, `mysql://root:PW@tcp(h:3306)/db`,
		`postgres://app:PW@h/db`, `amqp://app:PW@h1:5672/v,amqp://app:PW@h2`, `redis://:PW@h`, `mongodb+srv://app:PW@h1,h2/db`,
		`mongodb://h/?authMechanismProperties=A:b,AWS_SESSION_TOKEN:PW&w=1`,
		`jdbc:oracle:thin:app/PW@h:1521:db`, `app/PW@//h/db`, `app/PW@h:1521/db`, `jdbc:db2://h:50000/db:password=PW;`,
		`jdbc:teradata://h/PASSWORD=PW,USER=app`, `jdbc:mysql://address=(host=h)(password=PW)(user=app)/db`,
		`jdbc:mysql://(host=h,password=PW)/db`, `jdbc:sqlserver://h;password=PW;user=app`, `psql "password=PW" -q`, `--set=db.password=PW`,
		`{"password":"PW"}`, `{"a":[{"clientSecret": "PW"}]}`, `--config {"password":"PW"}`, `{"a":"{\"password\":\"PW\"}"}`,
		`{"dsn":"Server=h;Password=PW"}`, `["root:PW@tcp(h)/db"]`, `[{"name":"DB_PASSWORD","value":"PW"}]`,
		`{'password': 'PW'}`, `{password="PW"}`, `{ "password" = "PW" }`,
		`password: PW`, "db:\n  pass: PW # rotated\n  user: app", "a: b\n---\ntoken: >-\n  PW\n",
	} {
		for _, password := range []string{"plainpw2", "k/7+xyz9"} {
			at := strings.LastIndex(form, "PW")
			value := strings.Replace(form[:at], ":PW", ":"+password, 1) + password + form[at+len("PW"):]
			m := maskerOfPlainVariable(t, value)
			if m.Mask(password) != Hidden || strings.Contains(m.Mask(value), password) {
				t.Errorf("%s is masked to %s, and its password to %s", value, m.Mask(value), m.Mask(password))
			}
		}
	}
	for value, password := range map[string]string{
		`root:a b@c:d@tcp(h)/db`:            "a b@c:d",
		`postgres://app@server:azurepw@h/d`: "azurepw",
		`h,password=left,right,ssl=True`:    "left,right",
		`{"password":12345678}`:             "12345678",
		`password: 'it''s mine'`:            "it's mine",
	} {
		if got := maskerOfPlainVariable(t, value).Mask(password); got != Hidden {
			t.Errorf("the password of %s is masked to %s", value, got)
		}
	}
}

func TestHarmlessTextIsNoPassword(t *testing.T) {
	for _, value := range []string{
		`/usr/bin:/opt/node@20/bin:/lib/node_modules/@scope/bin`, `bin:/opt/python@3.12/bin`, `localhost,10.0.0.0/8,.internal:8080`,
		`https://registry.test:8443/@scope/name`, `https://h:8443/users/me@example.test`, `http://[::1]:80/mail/me@example.test`,
		`git@host.test:team/repo.git`, `ssh://git@host.test:22/team/repo@main`, `actions/checkout@main`,
		`alpine:latest@sha256:0123abcd`, `team/image@sha256:0123abcd`, `docker://alpine:latest@sha256:0123abcd`,
		`mode=fast,bypass=cache`, `a=b;compass=north`, `GIT_ASKPASS=/bin/helper`, `example.test/secret=shared`, `h,password_file=/run/file`,
		`{"key":"team/state","token_url":"https://h/token","secretName":"orders","use_password":"always"}`,
		"existingSecret: orders\nimagePullSecret: registry\nmountToken: false\npassword: null", `Enter your password: then wait`,
		"a: &a [*a]", "a: [", "a: b\n---\n",
	} {
		if got := maskerOfPlainVariable(t, value).Mask(value); got != value {
			t.Errorf("%s is masked to %s", value, got)
		}
	}
}
