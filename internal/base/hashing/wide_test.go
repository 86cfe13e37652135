package hashing

import (
	"strings"
	"testing"
)

func TestPackWideEqualsPackWhereverAStringLies(t *testing.T) {
	text, wide := strings.Repeat("\xffab\x00\x80cd", 2*minPage/7), 0
	for at := range len(text) - width {
		for n := range width + 1 {
			s := text[at : at+n]
			if !Wide(s) {
				continue
			}
			wide++
			if n == 0 || n > MaxShort || PackWide(s) != Pack(s) {
				t.Fatalf("%q at %d is packed as %x", s, at, PackWide(s))
			}
		}
	}
	if all := (len(text) - width) * MaxShort; wide == all || wide < all*9/10 {
		t.Errorf("%d of %d strings are wide; want all but those at the end of a page", wide, all)
	}
}
