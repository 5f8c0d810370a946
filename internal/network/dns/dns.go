// Package dns is a filtered box's name server. It passes no query on: it asks the host's resolver about a name only
// if the rules allow that, and answers with an address that stands for the name and leads to boxenv.
package dns

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"boxenv/internal/network/netrule"
)

const (
	// maxAtOnce is how many queries are worked on at a time.
	maxAtOnce = 64
	// maxQuery is the size of the largest query, in bytes.
	maxQuery = 512
	// maxAnswer is the size of the largest answer that every resolver library takes.
	maxAnswer = 1232
	// lookupTimeout is how long the host's resolver may take.
	lookupTimeout = 10 * time.Second
	// ttl is how long a client may keep an answer, in seconds.
	ttl = 30
)

// Decision is what the rules say of a name.
type Decision int

const (
	// Refuse answers that the name does not exist.
	Refuse Decision = iota
	// Defer gives the name an address without asking the host's resolver. A connection to it is then judged.
	Defer
	// LookUp gives the name an address if the host's resolver knows it.
	LookUp
)

// Resolver is the host's resolver. A *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, name string) ([]netip.Addr, error)
	LookupSRV(ctx context.Context, service, protocol, name string) (string, []*net.SRV, error)
	LookupTXT(ctx context.Context, name string) ([]string, error)
	LookupMX(ctx context.Context, name string) ([]*net.MX, error)
}

// Decide judges a name. A query is notable unless it is one that clients send along with every lookup, whose refusal
// would be no news to the user.
type Decide func(name string, notable bool) Decision

// Server answers for one run.
type Server struct {
	Addresses

	resolver Resolver
	slots    chan struct{}
}

// New returns a server that knows no name yet.
func New(resolver Resolver) *Server {
	return &Server{resolver: resolver, slots: make(chan struct{}, maxAtOnce)}
}

// Serve answers queries until conn is closed.
func (s *Server) Serve(conn net.PacketConn, deciderFor func(client net.Addr) Decide) {
	packet := make([]byte, maxQuery)
	for {
		size, client, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		query := slices.Clone(packet[:size])
		s.slots <- struct{}{}
		go func() {
			defer func() { <-s.slots }()
			if answer := s.answer(query, deciderFor(client)); answer != nil {
				// If the answer is lost, the client asks again.
				_, _ = conn.WriteTo(answer, client)
			}
		}()
	}
}

// answer returns the reply to a packet, or nil if that is no query.
func (s *Server) answer(query []byte, decide Decide) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}

	found, code := s.resolve(question, decide)
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID:                 header.ID,
			Response:           true,
			RecursionDesired:   header.RecursionDesired,
			RecursionAvailable: true,
			RCode:              code,
		},
		Questions: []dnsmessage.Question{question},
	}
	for _, record := range found {
		about := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: ttl}
		reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: about, Body: record})
	}
	packed, err := reply.Pack()
	if err == nil && len(packed) <= maxAnswer {
		return packed
	}

	reply.Answers = nil
	reply.RCode = dnsmessage.RCodeServerFailure
	packed, err = reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}

type records = []dnsmessage.ResourceBody

// servedTypes lists the types of record that can have an answer. A query for any other gets an empty one.
var servedTypes = []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeSRV, dnsmessage.TypeTXT, dnsmessage.TypeMX}

func (s *Server) resolve(question dnsmessage.Question, decide Decide) (records, dnsmessage.RCode) {
	// The port is only there because a target needs one.
	target, err := netrule.ParseTarget(question.Name.String() + ":1")
	if err != nil || target.Name == "" {
		return nil, dnsmessage.RCodeNameError
	}
	name := target.Name
	if question.Class != dnsmessage.ClassINET || strings.HasSuffix(name, ".arpa") {
		return nil, dnsmessage.RCodeNameError
	}

	isServed := slices.Contains(servedTypes, question.Type)
	notable := isServed && !strings.HasPrefix(name, "_grpc")
	decision := decide(name, notable)
	if decision == Refuse {
		return nil, dnsmessage.RCodeNameError
	}
	var found records
	if decision == LookUp && isServed {
		found, err = s.lookUp(name, question.Type)
		if err != nil {
			return nil, codeFor(err, question.Type)
		}
	}

	// The made-up address also stands for a name that has only IPv6 addresses.
	if question.Type == dnsmessage.TypeA {
		found = append(found, &dnsmessage.AResource{A: s.addressOf(name).As4()})
	}
	return found, dnsmessage.RCodeSuccess
}

// codeFor returns the code of the reply to a lookup that has failed.
func codeFor(err error, kind dnsmessage.Type) dnsmessage.RCode {
	failure, ok := errors.AsType[*net.DNSError](err)
	switch {
	case !ok || !failure.IsNotFound:
		return dnsmessage.RCodeServerFailure
	case kind == dnsmessage.TypeA:
		return dnsmessage.RCodeNameError
	}
	// The name may well exist, and only lack records of this type.
	return dnsmessage.RCodeSuccess
}
