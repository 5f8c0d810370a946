package proxy

import (
	"context"
	"errors"
	"net"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/relay"
)

// replyFunc tells a client, in its own protocol, that its tunnel is open if failure is nil, or else why it is not.
type replyFunc func(failure error) error

// tunnel connects a client to a target, whichever protocol it has asked in.
func (p *Proxy) tunnel(client *clientConn, target netrule.Target, reply replyFunc) {
	unlimitWait(client)
	f, err := p.open(context.Background(), client.from, target, "https")
	if err != nil {
		if _, refused := errors.AsType[*Refusal](err); refused {
			p.config.Tell(client.RemoteAddr(), err.Error())
		}
		// The connection ends whether or not the client hears of this.
		_ = reply(err)
		return
	}
	defer f.close()

	if len(f.seals) > 0 {
		if err := reply(nil); err != nil {
			return
		}
		f.intercept(client)
		return
	}

	server, err := f.dial(f.ctx)
	if err != nil {
		_ = reply(err)
		return
	}
	defer server.Close()
	if err := reply(nil); err != nil {
		return
	}
	f.join(client, server)
}

// join passes bytes between a client and a server until either is done.
func (f *flow) join(client *clientConn, server net.Conn) {
	// What the client has sent ahead of the reply is in its buffer. The rest goes from socket to socket.
	early, err := client.reader.Peek(client.reader.Buffered())
	if err != nil {
		return
	}
	if _, err := server.Write(early); err != nil {
		return
	}
	f.traffic.Sent.Add(int64(len(early)))
	relay.Join(f.ctx, client.Conn, server, &f.traffic)
}
