package broker

import (
	"testing"
	"time"
)

// A request can end the run, as when it denies the host that the command waits for.
func TestARunDoesNotEndBeforeItHasReplied(t *testing.T) {
	dir, asked, stopped := t.TempDir(), make(chan struct{}), make(chan struct{})
	stop, err := Listen(dir, "run", func(Request) Reply {
		close(asked)
		select {
		case <-stopped:
			return Reply{Problem: "stop returned before the reply"}
		case <-time.After(100 * time.Millisecond):
			return Reply{Filtered: true}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		<-asked
		stop()
		close(stopped)
	}()
	if reply, err := Send(dir, "run", Request{}, Timeout); err != nil || !reply.Filtered {
		t.Errorf("got %+v, %v", reply, err)
	}
	<-stopped
	if len(Running(dir)) > 0 {
		t.Error("the run is still listed")
	}
}

func TestARunThatIgnoresAVisitIsSaidToBeOlder(t *testing.T) {
	dir := t.TempDir()
	stop, err := Listen(dir, "run", func(Request) Reply { return Reply{} })
	if err != nil {
		t.Fatal(err)
	}
	defer stop()

	_, err = Visit(dir, "run")
	if err == nil || err.Error() != "an older boxenv has started it" {
		t.Errorf("got %v", err)
	}
}
