#!/bin/sh
# Runs the end-to-end tests in which nyl does several things at once, on a nyl
# that is built with the race detector. Arguments are passed to `go test`.
set -eu
cd "$(dirname "$0")/.."

# Graphs, teardown, sync, the provider cache and several environments.
scripts='
graph/chain
graph/concurrency
graph/propagation
graph/timeout
approval/whole-graph
teardown/consumers-go-first
teardown/consumer-lets-go-first
teardown/leaving
teardown/kind-change
platform/checks_output
platform/sync_consumers
platform/sync_repair
native/providers
shared/other-environment
several/approvals
several/checks-and-teardown
several/stops
several/values
'

# Verification, sync, leases, signals, prompts and the live view.
tests='
TestVerifyRanksFailureOverDriftOverClean
TestWatchSurvivesFailuresAndReloads
TestWatchStopsCleanlyDuringACheck
TestARunRecordsItsIntentAndIsTheOnlyWriter
TestTheLeaseNamesItsHolderAndCanBeWaitedFor
TestAPausedRunnerWhoseLeaseWasBrokenWritesNothing
TestTheNextRunConvergesAfterTheRemoteWentAway
TestARunThatWaitedReadsOtherEnvironmentsAfresh
TestOneReviewAppliesAGraphThatSpansThreeEnvironments
TestABusyLeaseStopsOnlyWhatDependsOnIt
TestARunHoldsNoLeaseWhileItWaitsForOne
TestRacingRunsOfEnvironmentsThatReadEachOtherAllFinish
TestStagingAndProductionInOneCommand
TestAChainOfThree
TestCrash
TestStopDuringApplyIsGentle
TestSecondCtrlCStopsHard
TestSecondCtrlCStopsExec
TestKilledWorkerLeavesItsUnitUncertain
TestNextRunWaitsForTheWorkerOfAKilledOne
TestTimeoutEndsTheUnitAndItsChildren
TestPromptAppliesThePlanThatItShowed
TestPromptAppliesNothingWithoutAYes
TestPromptsComeOneAtATimeAndHoldOtherOutputBack
TestTeardownAsksOnATerminal
TestTheLiveViewFollowsARunAndTheWindow
'

# shellcheck disable=SC2086 # lists of words
pattern=$(scripts/test-pattern.sh $scripts $tests)
CGO_ENABLED=1 NYL_TEST_RACE=1 exec go test -count=1 -timeout=20m -parallel=4 -run="$pattern" "$@" ./test/e2e
