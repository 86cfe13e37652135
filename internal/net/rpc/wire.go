package rpc

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// version is that of wire.proto. It rises only for a change that old nodes cannot ignore.
const version = 1

// encode returns a Batch of one envelope. Protobuf joins repeated fields, so
// batches can be concatenated, and senders can encode without holding a lock.
func encode(pk packet, limit int) ([]byte, error) {
	head := &Envelope{Kind: pk.kind, Id: pk.id, Endpoint: pk.endpoint}
	text := pk.text[:min(len(pk.text), limit/2)]
	body := len(text)
	if pk.message != nil {
		head.Type = string(proto.MessageName(pk.message))
		body = proto.Size(pk.message)
	}
	size := proto.Size(head) + protowire.SizeTag(bodyField) + protowire.SizeBytes(body)
	total := protowire.SizeTag(envelopesField) + protowire.SizeBytes(size)
	if total > limit {
		return nil, fmt.Errorf("%w: %s has %d bytes and the limit is %d; raise network.max-message-size", ErrTooLarge, head.Type, total, limit)
	}

	// The body goes in by hand, which saves copying it through Envelope.Body.
	sized := proto.MarshalOptions{UseCachedSize: true}
	b, err := sized.MarshalAppend(appendLength(make([]byte, 0, total), envelopesField, size), head)
	if err != nil {
		return nil, fmt.Errorf("encoding an envelope: %w", err)
	}
	b = appendLength(b, bodyField, body)
	if pk.message == nil {
		return append(b, text...), nil
	}
	if b, err = sized.MarshalAppend(b, pk.message); err != nil {
		return nil, fmt.Errorf("encoding %s: %w", head.Type, err)
	}
	return b, nil
}

const (
	envelopesField protowire.Number = 1 // of Batch
	bodyField      protowire.Number = 5 // of Envelope
)

func appendLength(b []byte, field protowire.Number, n int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.BytesType), uint64(n))
}

// decode returns the packet, which lacks only its message if there is an error.
func decode(e *Envelope) (packet, error) {
	pk := packet{kind: e.GetKind(), id: e.GetId(), endpoint: e.GetEndpoint(), size: len(e.GetBody())}
	switch {
	case pk.kind == Envelope_FAILURE || pk.kind == Envelope_GOODBYE:
		pk.text = string(e.GetBody())
		return pk, nil
	case pk.kind == Envelope_REPLY && e.GetType() == "":
		return pk, nil
	}
	t, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(e.GetType()))
	if err != nil {
		return pk, fmt.Errorf("message type %.100q is unknown here; the sender may be a newer version of iskra", e.GetType())
	}
	m := t.New().Interface()
	if err := proto.Unmarshal(e.GetBody(), m); err != nil {
		return pk, fmt.Errorf("decoding %s: %w", e.GetType(), err)
	}
	pk.message = m
	return pk, nil
}

// receiveBatch dispatches what came off the wire. A message that cannot be
// decoded fails alone, so that an old node can ignore what a newer one adds.
func (p *Peer) receiveBatch(b *Batch) {
	for _, e := range b.GetEnvelopes() {
		switch pk, err := decode(e); {
		case err == nil:
			p.receive(pk)
		case pk.kind == Envelope_REPLY:
			p.answer(pk.id, answer{err: err})
		default:
			p.newCall(pk).Fail(err)
		}
	}
}

// helloIn checks a connection's first batch.
func helloIn(b *Batch) (*Hello, error) {
	if len(b.GetEnvelopes()) != 1 || b.GetEnvelopes()[0].GetKind() != Envelope_HELLO {
		return nil, errors.New("the peer did not begin with a greeting")
	}
	hello := new(Hello)
	if err := proto.Unmarshal(b.GetEnvelopes()[0].GetBody(), hello); err != nil {
		return nil, fmt.Errorf("decoding the peer's greeting: %w", err)
	}
	if hello.GetVersion() != version {
		return nil, fmt.Errorf("%w: %s speaks version %d of the transport and this program speaks version %d; upgrade the older of the two",
			ErrVersion, hello.GetName(), hello.GetVersion(), version)
	}
	return hello, nil
}
