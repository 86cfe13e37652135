package textio

var NewReader = newReader
