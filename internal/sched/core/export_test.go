package core

// Invariants says whether every step checks all the state.
const Invariants = invariants
