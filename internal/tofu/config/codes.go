package config

import "nyl/internal/finding"

const (
	// CodeSpec marks a field whose value has the right type but can't be used.
	// The hint gives the form that it takes.
	CodeSpec finding.Code = "NYL-TOFU-SPEC"
	// CodeCredential marks a credential in a manifest or a backend block. Remove
	// it, rotate it if it was committed, and pass it through env. It is a warning
	// for the value of a variable that the module marks sensitive or ephemeral.
	CodeCredential finding.Code = "NYL-TOFU-CREDENTIAL"
	// CodeClash marks a generated block or an extra file that the module has
	// already. Keep one of the two.
	CodeClash finding.Code = "NYL-TOFU-CLASH"
	// CodeLockFile marks a dependency lock file that is missing, ignored by Git, or
	// written by the other tool. Run `nyl update provider-locks` and commit the file.
	CodeLockFile finding.Code = "NYL-TOFU-LOCKFILE"
	// CodeBackendMissing marks a root module with no backend block, whose state
	// would be lost with the checkout. Declare one, or name one under context.
	CodeBackendMissing finding.Code = "NYL-TOFU-BACKEND-MISSING"
	// CodeBackendUnsupported marks a cloud block or the remote backend, which run
	// plans elsewhere. Move the state to another backend.
	CodeBackendUnsupported finding.Code = "NYL-TOFU-BACKEND-UNSUPPORTED"
	// CodeBackendUndeclared marks a backend setting that the module has and the
	// unit lacks. Repeat it under the unit's backend.
	CodeBackendUndeclared finding.Code = "NYL-TOFU-BACKEND-UNDECLARED"
	// CodeBackendUnsafe marks a backend setting under which a state could be lost:
	// a local path inside the checkout, or a secret_suffix that reads as a chunk's
	// number. It also marks a terraform_remote_state with such a path. Change it as the hint says.
	CodeBackendUnsafe finding.Code = "NYL-TOFU-BACKEND-UNSAFE"
	// CodeEncryption marks state encryption on a Terraform unit, which would write
	// plain text. Use the kind OpenTofu, or drop the encryption.
	CodeEncryption finding.Code = "NYL-TOFU-ENCRYPTION"
	// CodeModuleUncovered marks a local module whose changes would not make the
	// unit due. Add the glob in the hint to files. It is a warning when the
	// module's source is known only in a run, or when only a new file would be missed.
	CodeModuleUncovered finding.Code = "NYL-TOFU-MODULE-UNCOVERED"
	// CodeFileUncovered warns of a file that the module reads and whose changes
	// would not make the unit due. Add the glob in the hint to files.
	CodeFileUncovered finding.Code = "NYL-TOFU-FILE-UNCOVERED"
	// CodeModuleUnpinned warns of a remote module that can change while the unit
	// stays current. Give it an exact version, tag or commit.
	CodeModuleUnpinned finding.Code = "NYL-TOFU-MODULE-UNPINNED"
	// CodeVariableUnknown warns of an entry of variables that the root module does
	// not declare, and so never sees. Correct the name or remove it.
	CodeVariableUnknown finding.Code = "NYL-TOFU-VARIABLE-UNKNOWN"
)

// CodeUndecided warns of something that neither the module nor the unit says, such
// as a backend's key or a required variable. Complete the unit as the hint says.
const CodeUndecided finding.Code = "NYL-TOFU-UNDECIDED"

// CodeFileIgnored marks a file that the tool loads in your worktree, but that no
// checkout has, since Git ignores it. Commit it, list it under externalFiles, or
// remove it. For an override file, which is personal by custom, it is a warning.
const CodeFileIgnored finding.Code = "NYL-TOFU-FILE-IGNORED"
