package s3fs

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/files/vfs"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
)

// checked is the text for which the catalogues of CRCs give each one's value.
const checked = "123456789"

var sumsOfChecked = map[string]string{
	"Crc32":     "y/Q5Jg==",
	"Crc32c":    "4waSgw==",
	"Crc64nvme": "rosUhgp5mIg=",
	"Sha1":      "98O8HYCOBHMq32eZZczDTKeuNEE=",
	"Sha256":    "FeKw08M4keuw8e9gnsQZQgwg4yDOlMZfvIwzEkSOsiU=",
	"Sha512":    "2eZ2LdHI6vbWGzxhkvxAjU1tXxF20MKRabwk5xw/J0rSf81YEbMT1oH35V7ALXPUmclUVba1u1A6z1dPuo/+hQ==",
}

func TestChecksumIsCheckedBeforeTheLastBytes(t *testing.T) {
	for algorithm, sum := range sumsOfChecked {
		for way, bytesEachTime := range map[string]int{"at once": 100, "resumed": 4} {
			t.Run(algorithm+"/"+way, func(t *testing.T) {
				s := newFake(t)
				s.objects["bucket/good"], s.objects["bucket/bad"] = []byte(checked), []byte(strings.Replace(checked, "2", "x", 1))
				s.front = func(w http.ResponseWriter, r call) bool {
					if r.Header.Get("X-Amz-Checksum-Mode") == "ENABLED" && r.Header.Get("Range") == "" {
						w.Header().Set("X-Amz-Checksum-"+algorithm, sum)
					}
					s.serve(&breaking{w, bytesEachTime}, r)
					return true
				}
				f, buf := s.connect(t), make([]byte, len(checked))

				good := Must(f.Open(t.Context(), vfs.Info{Path: "s3://bucket/good"}, 0, vfs.ToEnd))
				defer good.Close()
				if got, err := io.ReadAll(good); string(got) != checked || err != nil {
					t.Errorf("read %q, %v", got, err)
				}

				bad := Must(f.Open(t.Context(), vfs.Info{Path: "s3://bucket/bad"}, 0, vfs.ToEnd))
				defer bad.Close()
				_, err := io.ReadFull(bad, buf) // which drops an error that comes with the last bytes
				WantError(t, err, "s3://bucket/bad", "checksum")
				_, err = bad.Read(buf)
				WantError(t, err, "checksum")
			})
		}
	}
}

func TestChecksumOfOtherBytesIsIgnored(t *testing.T) {
	for sum, length := range map[string]int{sumsOfChecked["Crc32"]: 5, "AAAAAA==-2": len(checked)} {
		s := newFake(t)
		s.objects["bucket/key"] = []byte(checked)
		s.front = func(w http.ResponseWriter, _ call) bool {
			w.Header().Set("X-Amz-Checksum-Crc32", sum)
			return false
		}
		s.connect(t)
		if got, err := vfs.ReadAt(t.Context(), vfs.Info{Path: "s3://bucket/key"}, 0, length); string(got) != checked[:length] || err != nil {
			t.Errorf("with %s: read %q, %v", sum, got, err)
		}
	}
}
