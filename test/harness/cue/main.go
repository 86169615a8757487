// Command cue stands in for a user's program in Command units, checks and
// provisioners. Its arguments are steps, which it takes in order:
//
//	print TEXT          write a line to stdout
//	warn TEXT           write a line to stderr
//	printenv NAME       write NAME=value to stdout
//	count NAME          add NAME to the journal, which tells what ran, how often and in what order
//	wait FLAG           block until the flag is raised
//	raise FLAG          raise a flag
//	lower FLAG          lower a flag
//	fail-if FLAG        exit 1 if the flag is raised
//	drift-if FLAG       exit 2 if the flag is raised
//	exit STATUS         exit now
//	outputs JSON        write the NYL_OUTPUTS file
//	forward             copy the NYL_INPUTS file to NYL_OUTPUTS
//
// For example: cue count migrate wait go fail-if broken outputs '{"version": 7}'
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"nyl/test/harness/board"
)

// statusMisuse can't be taken for a failure that a test asked for.
const statusMisuse = 64

// exit ends the steps with a status that was asked for.
type exit int

func (e exit) Error() string { return "exit " + strconv.Itoa(int(e)) }

func main() {
	err := run(board.Board{Home: os.Getenv("HOME")}, os.Args[1:])
	if status, ok := errors.AsType[exit](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cue:", err)
		os.Exit(statusMisuse)
	}
}

func run(b board.Board, args []string) (err error) {
	for len(args) > 0 && err == nil {
		switch {
		case args[0] == "forward":
			err, args = forward(), args[1:]
		case len(args) == 1:
			err = fmt.Errorf("%s needs an argument", args[0])
		default:
			err, args = step(b, args[0], args[1]), args[2:]
		}
	}
	return err
}

func step(b board.Board, verb, argument string) (err error) {
	switch verb {
	case "print":
		_, err = fmt.Println(argument)
	case "warn":
		_, err = fmt.Fprintln(os.Stderr, argument)
	case "printenv":
		_, err = fmt.Println(argument + "=" + os.Getenv(argument))
	case "count":
		err = b.Count(argument)
	case "wait":
		err = wait(b, argument)
	case "raise":
		err = b.Raise(argument)
	case "lower":
		err = b.Lower(argument)
	case "fail-if":
		err = exitIf(b, argument, 1)
	case "drift-if":
		err = exitIf(b, argument, 2)
	case "exit":
		var status int
		if status, err = strconv.Atoi(argument); err == nil {
			err = exit(status)
		}
	case "outputs":
		err = writeOutputs([]byte(argument))
	default:
		err = fmt.Errorf("unknown step %q", verb)
	}
	return err
}

func wait(b board.Board, flag string) error {
	for {
		if raised, err := b.Raised(flag); raised || err != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func exitIf(b board.Board, flag string, status exit) error {
	raised, err := b.Raised(flag)
	if !raised {
		return err
	}
	fmt.Fprintf(os.Stderr, "cue: %s is raised\n", flag)
	return status
}

func forward() error {
	inputs, err := os.ReadFile(os.Getenv("NYL_INPUTS"))
	if err != nil {
		return err
	}
	return writeOutputs(inputs)
}

func writeOutputs(content []byte) error {
	return os.WriteFile(os.Getenv("NYL_OUTPUTS"), content, 0o600)
}
