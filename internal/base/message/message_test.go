package message

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/testkit"
)

type note struct{ Data []byte }

// socketPair returns two connected sockets. flags may be SOCK_NONBLOCK, which makes them honour deadlines.
func socketPair(t *testing.T, flags int) (sender, receiver *os.File) {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|flags, 0)
	testkit.Must(t, err)
	sender = os.NewFile(uintptr(pair[0]), "sender")
	receiver = os.NewFile(uintptr(pair[1]), "receiver")
	t.Cleanup(func() { CloseAll([]*os.File{sender, receiver}) })
	return sender, receiver
}

func TestEachMessageKeepsItsFilesAndWhatFollowsStaysUnread(t *testing.T) {
	sender, receiver := socketPair(t, 0)
	counts := []int{0, 2, 0, 1}
	for _, count := range counts {
		testkit.Must(t, Send(sender, note{[]byte("a\n\xff")}, make([]int, count)...))
	}
	_, err := sender.WriteString("another protocol")
	testkit.Must(t, err)
	sender.Close()

	for i, count := range counts {
		var got note
		files, err := Receive(receiver, Limit{Bytes: 100, Files: MaxFiles}, &got)
		testkit.Must(t, err)
		if len(files) != count || string(got.Data) != "a\n\xff" {
			t.Errorf("message %d has %d files and %q", i, len(files), got.Data)
		}
		CloseAll(files)
	}
	if rest, _ := io.ReadAll(receiver); string(rest) != "another protocol" {
		t.Errorf("what followed the messages is now %q", rest)
	}
}

func TestLongMessagesOfSeveralSendersArriveWhole(t *testing.T) {
	const size = 1 << 20
	for _, flags := range []int{0, unix.SOCK_NONBLOCK} {
		sender, receiver := socketPair(t, flags)
		var sending sync.WaitGroup
		for filler := range byte(3) {
			sending.Go(func() {
				if err := Send(sender, note{bytes.Repeat([]byte{filler}, size)}, 0); err != nil {
					t.Error(err)
				}
			})
		}

		for range 3 {
			var got note
			files, err := Receive(receiver, Limit{Bytes: 2 * size, Files: MaxFiles}, &got)
			testkit.Must(t, err)
			if len(files) != 1 || bytes.Count(got.Data, got.Data[:1]) != size {
				t.Errorf("a message has %d files, or bytes of another", len(files))
			}
			CloseAll(files)
		}
		sending.Wait()
	}
}

func TestNoMoreFilesAreTakenThanTheLimit(t *testing.T) {
	for limit := range 4 {
		sender, receiver := socketPair(t, 0)
		// Each part of this message brings descriptors of its own.
		for _, part := range []string{"{", "}", "\n"} {
			testkit.Must(t, unix.Sendmsg(int(sender.Fd()), []byte(part), unix.UnixRights(0, 0), nil, 0))
		}

		files, err := Receive(receiver, Limit{Bytes: 100, Files: limit}, &note{})
		testkit.Must(t, err)
		if len(files) != limit {
			t.Errorf("with a limit of %d, it took %d files", limit, len(files))
		}
		CloseAll(files)
	}
}

func TestHowAMessageFails(t *testing.T) {
	const limit = 8
	for sent, want := range map[string]error{
		"":                               io.EOF,
		"{":                              io.ErrUnexpectedEOF,
		"{     }\n":                      nil,
		"{      }\n":                     ErrTooLong,
		strings.Repeat("x", 2*chunkSize): ErrTooLong,
	} {
		sender, receiver := socketPair(t, 0)
		_, err := sender.WriteString(sent)
		testkit.Must(t, err)
		sender.Close()

		if _, err := Receive(receiver, Limit{Bytes: limit}, &note{}); !errors.Is(err, want) {
			t.Errorf("%.20q: got %v, want %v", sent, err, want)
		}
	}
}

func TestTheFilesOfABadMessageAreClosed(t *testing.T) {
	sender, receiver := socketPair(t, 0)
	passed, peer := socketPair(t, unix.SOCK_NONBLOCK)
	testkit.Must(t, Send(sender, "not a note", int(passed.Fd())))
	passed.Close()

	if _, err := Receive(receiver, Limit{Bytes: 100, Files: 1}, &note{}); err == nil {
		t.Fatal("a string was taken for a note")
	}
	testkit.Must(t, peer.SetReadDeadline(time.Now().Add(5*time.Second)))
	if _, err := io.ReadAll(peer); err != nil {
		t.Errorf("the socket that came with it is still open: %v", err)
	}
}

func TestReceiveKeepsToADeadline(t *testing.T) {
	_, receiver := socketPair(t, unix.SOCK_NONBLOCK)
	testkit.Must(t, receiver.SetReadDeadline(time.Now().Add(10*time.Millisecond)))

	if _, err := Receive(receiver, Limit{Bytes: 100}, &note{}); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
