package dns

import (
	"context"
	"slices"

	"golang.org/x/net/dns/dnsmessage"
)

// maxTextPiece is the length of the longest string in a TXT record.
const maxTextPiece = 255

// lookUp asks the host's resolver. Of an address it finds out only whether there is one, and returns no record.
func (s *Server) lookUp(name string, kind dnsmessage.Type) (records, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	switch kind { //nolint:exhaustive // The other types are not served.
	case dnsmessage.TypeSRV:
		return s.lookUpServices(ctx, name)
	case dnsmessage.TypeMX:
		return s.lookUpMailServers(ctx, name)
	case dnsmessage.TypeTXT:
		return s.lookUpTexts(ctx, name)
	}
	_, err := s.resolver.LookupNetIP(ctx, "ip", name)
	return nil, err
}

func (s *Server) lookUpServices(ctx context.Context, name string) (records, error) {
	_, services, err := s.resolver.LookupSRV(ctx, "", "", name)
	if err != nil {
		return nil, err
	}
	var found records
	for _, service := range services {
		target, err := dnsmessage.NewName(service.Target)
		if err != nil {
			return nil, err
		}
		found = append(found, &dnsmessage.SRVResource{
			Priority: service.Priority, Weight: service.Weight, Port: service.Port, Target: target,
		})
	}
	return found, nil
}

func (s *Server) lookUpMailServers(ctx context.Context, name string) (records, error) {
	servers, err := s.resolver.LookupMX(ctx, name)
	if err != nil {
		return nil, err
	}
	var found records
	for _, server := range servers {
		host, err := dnsmessage.NewName(server.Host)
		if err != nil {
			return nil, err
		}
		found = append(found, &dnsmessage.MXResource{Pref: server.Pref, MX: host})
	}
	return found, nil
}

func (s *Server) lookUpTexts(ctx context.Context, name string) (records, error) {
	texts, err := s.resolver.LookupTXT(ctx, name)
	if err != nil {
		return nil, err
	}
	var found records
	for _, text := range texts {
		record := &dnsmessage.TXTResource{}
		for piece := range slices.Chunk([]byte(text), maxTextPiece) {
			record.TXT = append(record.TXT, string(piece))
		}
		found = append(found, record)
	}
	return found, nil
}
