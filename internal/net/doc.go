// Package net groups the connections between iskra's processes. It has no code of its own.
//
//   - secure: keys, and the mutual TLS on which every connection runs.
//   - rpc: control messages between named endpoints, in order.
//   - transfer: bulk data, on connections of its own, so that a block never delays a heartbeat.
//   - transfer/wire: the fields of compact binary messages.
//
// Whoever can talk to an executor can run code on it, so there is no insecure mode.
// What a message or a block means is the business of the caller.
//
// Of this module, these packages import only base and one another.
package net
