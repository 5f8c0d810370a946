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

// What a box's lookups may cost.
const (
	maxAtOnce = 64
	maxAnswer = 1232 // what every resolver library takes
	patience  = 10 * time.Second
	lifetime  = 30 // seconds
)

// Decision is what the rules say of a name.
type Decision int

// The decisions.
const (
	Refuse Decision = iota
	Defer           // it gets an address unseen, and a connection to that decides
	LookUp
)

// Resolver is the host's.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, name string) ([]netip.Addr, error)
	LookupSRV(ctx context.Context, service, protocol, name string) (string, []*net.SRV, error)
	LookupTXT(ctx context.Context, name string) ([]string, error)
	LookupMX(ctx context.Context, name string) ([]*net.MX, error)
}

// Decide is told whether a refusal would be news, and not just what clients ask along with each lookup.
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

// Serve returns once conn is closed.
func (s *Server) Serve(conn net.PacketConn, deciderFor func(client net.Addr) Decide) {
	for packet := make([]byte, 512); ; {
		n, client, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		query := slices.Clone(packet[:n])
		s.slots <- struct{}{}
		go func() {
			defer func() { <-s.slots }()
			if answer := s.answer(query, deciderFor(client)); answer != nil {
				_, _ = conn.WriteTo(answer, client) // It asks again.
			}
		}()
	}
}

// answer returns nil for what is no query.
func (s *Server) answer(query []byte, decide Decide) []byte {
	var parser dnsmessage.Parser
	head, err := parser.Start(query)
	question, questionErr := parser.Question()
	if err != nil || questionErr != nil || head.Response {
		return nil
	}
	reply := dnsmessage.Message{Questions: []dnsmessage.Question{question}}
	reply.Header = dnsmessage.Header{ID: head.ID, Response: true, RecursionDesired: head.RecursionDesired, RecursionAvailable: true}
	var records []dnsmessage.ResourceBody
	records, reply.RCode = s.resolve(question, decide)
	for _, record := range records {
		about := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: lifetime}
		reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: about, Body: record})
	}
	packed, err := reply.Pack()
	if err != nil || len(packed) > maxAnswer {
		reply.Answers, reply.RCode = nil, dnsmessage.RCodeServerFailure
		packed, _ = reply.Pack()
	}
	return packed
}

func (s *Server) resolve(question dnsmessage.Question, decide Decide) ([]dnsmessage.ResourceBody, dnsmessage.RCode) {
	target, err := netrule.ParseTarget(question.Name.String() + ":1")
	if err != nil || target.Name == "" || question.Class != dnsmessage.ClassINET || strings.HasSuffix(target.Name, ".arpa") {
		return nil, dnsmessage.RCodeNameError
	}
	served := slices.Contains([]dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeSRV, dnsmessage.TypeTXT, dnsmessage.TypeMX}, question.Type)
	var records []dnsmessage.ResourceBody
	switch decision := decide(target.Name, served && !strings.HasPrefix(target.Name, "_grpc")); {
	case decision == Refuse:
		return nil, dnsmessage.RCodeNameError
	case decision == LookUp && served:
		records, err = s.lookUp(target.Name, question.Type)
	}
	if failure, ok := errors.AsType[*net.DNSError](err); ok && failure.IsNotFound {
		return nil, map[bool]dnsmessage.RCode{true: dnsmessage.RCodeNameError}[question.Type == dnsmessage.TypeA]
	} else if err != nil {
		return nil, dnsmessage.RCodeServerFailure
	}
	if question.Type == dnsmessage.TypeA { // It also stands for a name that has only IPv6 addresses.
		records = append(records, &dnsmessage.AResource{A: s.addressOf(target.Name).As4()})
	}
	return records, dnsmessage.RCodeSuccess
}

// lookUp finds out, for an address, only whether there is one.
func (s *Server) lookUp(name string, kind dnsmessage.Type) (records []dnsmessage.ResourceBody, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	named := func(host string) dnsmessage.Name {
		name, _ := dnsmessage.NewName(host) // Packing fails on what is none.
		return name
	}
	switch kind { //nolint:exhaustive // The rest are not served.
	case dnsmessage.TypeSRV:
		_, found, err := s.resolver.LookupSRV(ctx, "", "", name)
		for _, one := range found {
			records = append(records, &dnsmessage.SRVResource{Priority: one.Priority, Weight: one.Weight, Port: one.Port, Target: named(one.Target)})
		}
		return records, err
	case dnsmessage.TypeMX:
		found, err := s.resolver.LookupMX(ctx, name)
		for _, one := range found {
			records = append(records, &dnsmessage.MXResource{Pref: one.Pref, MX: named(one.Host)})
		}
		return records, err
	case dnsmessage.TypeTXT:
		found, err := s.resolver.LookupTXT(ctx, name)
		for _, one := range found {
			record := &dnsmessage.TXTResource{}
			for piece := range slices.Chunk([]byte(one), 255) {
				record.TXT = append(record.TXT, string(piece))
			}
			records = append(records, record)
		}
		return records, err
	}
	_, err = s.resolver.LookupNetIP(ctx, "ip", name)
	return nil, err
}
