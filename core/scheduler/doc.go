// Package scheduler decides which container goes on which node, and which must give way.
//
// It is a deterministic state machine with no I/O, locks, goroutines or clock.
// The caller reports what has happened, then calls [Scheduler.Schedule].
//
// # Terms
//
//   - A pool is one partition: an index of its nodes by free room, and a tree of accounts.
//   - An account is what a queue, a user in it, or an application has in one pool.
//   - A class is an application's equal asks. The line is the classes that wait, in the order of the accounts.
//   - A shape is a size that waits. It has one bit, with which all its classes are passed over at once.
//   - A reservation keeps room for a class as it comes free. It has holds on nodes, or is a claim
//     below an account's max. It is forced if preemption frees the room.
//   - To book is to put an allocation on a node, which can be undone. To charge it to its accounts makes it final.
//
// # A round
//
// A policy is only the order of an account's children (order.go). One loop (round.go) takes the first
// class, checks its limits (limits.go) and finds it a node (place.go, gang.go). A class that fails is
// parked until something changes that could help it (wait.go, backlog.go). If it is about to be
// overtaken, it reserves (reserve.go, holds.go, backfill.go, patience.go, outrank.go).
//
// When nothing more can be granted, a class that is entitled to more preempts (preempt.go, rights.go,
// plan.go, victims.go, warn.go), and idle masters that keep each other's tasks out are taken back
// (deadlock.go, stall.go).
//
// The explain files put the same checks to the present state on demand, and leave it as it was.
package scheduler
