package guest

import (
	"reflect"
	"syscall"
	"testing"

	"boxenv/internal/base/message"
	"boxenv/internal/base/testkit"
)

func TestFrozenTellsAStopFromAnEnd(t *testing.T) {
	const stop = syscall.SIGTSTP
	ran := event{RanWhileFrozen: true}

	for name, c := range map[string]struct {
		said []event
		// cutShort is the start of a message that the guest did not finish.
		cutShort string
		by       syscall.Signal
		status   *int
	}{
		"a stop":                      {said: []event{ran, {StoppedBy: stop}}, by: stop},
		"an exit with no word":        {},
		"success":                     {said: []event{ran, {Exited: new(0)}}, status: new(0)},
		"a status that names a stop":  {said: []event{{Exited: new(int(stop))}}, status: new(int(stop))},
		"the highest status":          {said: []event{{Exited: new(255)}}, status: new(255)},
		"an exit in the last message": {cutShort: `{"Exited":1`},
	} {
		control, box, err := NewControl()
		testkit.Must(t, err)
		for _, e := range c.said {
			testkit.Must(t, message.Send(box, e))
		}
		_, err = box.WriteString(c.cutShort)
		testkit.Must(t, err)
		box.Close()

		by, status := control.Frozen()
		if by != c.by || !reflect.DeepEqual(status, c.status) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, by, status, c.by, c.status)
		}
		control.Close()
	}
}

func TestAJobArrivesByteForByte(t *testing.T) {
	control, box, err := NewControl()
	testkit.Must(t, err)
	defer control.Close()
	defer box.Close()

	job := Job{
		Program:    "/bin/\xff",
		Args:       []string{"a\xfe\n", ""},
		Env:        []string{"A=\xfd<\u2028"},
		Dir:        "/\xfc",
		Foreground: true,
	}
	refusal := Report{Status: StatusNotFound, Problem: "a\xfe: not found in the box"}
	testkit.Must(t, sendReport(box, refusal))

	report, err := control.Start(job, nil)
	defer AllowStops()
	testkit.Must(t, err)
	if report != refusal {
		t.Errorf("the report is %#v", report)
	}

	got, _, err := receiveJob(box)
	testkit.Must(t, err)
	if !reflect.DeepEqual(got, job) {
		t.Errorf("the job is %#v", got)
	}

	if _, err := control.Start(Job{Args: []string{"a\x00b"}}, nil); err == nil {
		t.Error("an argument with a zero byte was sent")
	}
}
