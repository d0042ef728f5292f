package scheduler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const threeWideNodes = "node n# memory=1Ti,vcores=200 times 3\napp a\n"

func nodesUsed(transcript string) int { return strings.Count(transcript, " granted ") }

func TestOneLargeJobsEndLeavesTheNextSpread(t *testing.T) {
	sc := play(t, "", threeWideNodes+"ask a.large 600 slot for:1s\nwait 1s")
	assert.Equal(t, 3, nodesUsed(sc.do("ask a.next 3 slot", false)))
}

func TestAStreamOfShortContainersPacksWhatStatesNoStrategy(t *testing.T) {
	sc := play(t, "", threeWideNodes+"ask a.short 1200 slot for:250ms\nwait 500ms")
	assert.Equal(t, 1, nodesUsed(sc.do("ask a.usual 3 slot for:250ms\nwait 250ms", false)))
	assert.Equal(t, 3, nodesUsed(sc.do("ask a.stated 3 slot strategy:SPREAD for:250ms\nwait 2s", false)))
	assert.Equal(t, 3, nodesUsed(sc.do("ask a.later 3 slot", false)), "the stream has stopped")
}
