package secret

import "nyl/internal/finding"

// CodeVariable marks an environment variable that a unit may not have: its name
// is malformed or reserved, or it is set twice. Rename or remove it.
const CodeVariable finding.Code = "NYL-ENV-REFUSED"

// CodeProvider marks a secrets provider that is absent, set up wrongly or unable
// to run. Correct [secrets] in nyl.toml, or give the provider its program and key.
const CodeProvider finding.Code = "NYL-SECRET-PROVIDER"

// CodeMissing marks a secret that the provider did not give. Add it there, or
// correct the key that the unit names.
const CodeMissing finding.Code = "NYL-SECRET-MISSING"

// CodeCredentials marks a credentials command that failed, or that printed anything
// but one JSON object of variables. Run it by hand, as the hint says.
const CodeCredentials finding.Code = "NYL-CREDENTIALS-FAILED"
