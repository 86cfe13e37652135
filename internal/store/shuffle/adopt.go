package shuffle

import (
	"cmp"
	"context"
	"io"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

var suffixes = [...]string{dataSuffix, indexSuffix}

// Adopt has the executor at target copy a map output into its own directory. The checksums do not
// depend on where an output is, so the copy is as well guarded as the original.
func Adopt(ctx context.Context, client *transfer.Client, target ident.Location, o mapout.Output) error {
	body := outputID{o.Shuffle, o.Map, o.Attempt}.append(wire.AppendLocation(nil, o.At))
	return client.Do(ctx, transfer.Executor(target), transfer.OpShuffleAdopt, body, nil)
}

func (s *Service) serveAdopt(ctx context.Context, c *transfer.Call) error {
	in := wire.NewReader(c.Body)
	from, id := in.Location(), readOutputID(in)
	err := in.Close()
	if err != nil {
		return err
	}
	h := s.holding(id.shuffle)
	for which := 0; which < len(suffixes) && err == nil; which++ {
		body := wire.AppendInts(id.append(wire.AppendBytes(nil, from.Executor)), int64(which))
		err = s.client.Do(ctx, holder(from), transfer.OpShuffleFile, body, func(file io.Reader) error {
			out, err := s.fs.Create(id.path(s.self.Dir, suffixes[which]))
			if err != nil {
				return err
			}
			_, err = io.CopyBuffer(keepAliveWriter{out, c}, file, make([]byte, copySize))
			return cmp.Or(err, out.Close())
		})
	}
	if err == nil {
		err = s.commit(h, id)
	}
	if err != nil {
		s.unlink(id)
	}
	return err
}

// keepAliveWriter keeps the driver waiting for as long as a copy makes progress.
type keepAliveWriter struct {
	w    io.Writer
	call *transfer.Call
}

func (r keepAliveWriter) Write(p []byte) (int, error) {
	if err := r.call.Alive(); err != nil {
		return 0, err
	}
	return r.w.Write(p)
}

func (s *server) serveFile(_ context.Context, c *transfer.Call) error {
	in := wire.NewReader(c.Body)
	executor := ident.Executor(in.Text())
	id := readOutputID(in)
	suffix := suffixes[in.Index(len(suffixes))]
	if err := in.Close(); err != nil {
		return err
	}
	dir, err := s.dir(c, executor)
	if err != nil {
		return err
	}
	file, err := openRegion(s.outputs.fs, id.path(dir, suffix))
	if err != nil {
		return err
	}
	defer file.close()
	return file.copyTo(c, 0, file.size, new([]byte))
}
